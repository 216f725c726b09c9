import { Redirect } from "wouter";
import { useAccess } from "../access";
import { tenantPath } from "../queries";
import { Page } from "../ui/Page";
import { PeopleTable } from "./PeopleTable";

export default function PeoplePage() {
  const { seesAll, session } = useAccess();
  if (!seesAll) return <Redirect to={tenantPath(session.tenant.slug, "people")} replace />;
  return (
    <Page title="People" description="Everyone, in every tenant. To invite someone, open their tenant.">
      <PeopleTable />
    </Page>
  );
}
