import { useQuery } from "@tanstack/react-query";
import { tenantUseQuery } from "../queries";
import { DataTable } from "../ui/DataTable";
import { Page } from "../ui/Page";
import { Loaded } from "../ui/states";

export default function TenantsPage() {
  return (
    <Page title="Tenants">
      <Loaded query={useQuery(tenantUseQuery)}>
        {(rows) => (
          <DataTable
            label="Tenants"
            rows={rows}
            rowKey={({ slug }) => slug}
            columns={[{ id: "name", header: "Tenant", cell: ({ name }) => name, sortBy: ({ name }) => name }]}
          />
        )}
      </Loaded>
    </Page>
  );
}
