import { Page } from "../ui/Page";
import { UsageView } from "./UsageView";

export default function UsagePage() {
  return (
    <Page title="Usage">
      <UsageView />
    </Page>
  );
}
