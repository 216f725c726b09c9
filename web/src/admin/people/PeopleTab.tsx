import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { api, dataOf } from "../../api/client";
import type { Invitation, TenantName } from "../../api/schema.gen";
import { Confirm } from "../../problems/Confirm";
import { toast } from "../../problems/toasts";
import { useAccess } from "../access";
import { inTenant, ofTenant, refreshAfter } from "../queries";
import { Action } from "../ui/Action";
import { DataTable } from "../ui/DataTable";
import { Section } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { useOverlay } from "../ui/useOverlay";
import { InviteDialog } from "./InviteDialog";
import { PeopleTable } from "./PeopleTable";
import { roles } from "./roles";

export function PeopleTab({ tenant }: { tenant: TenantName }) {
  return (
    <>
      <Section title="People" description="They sign in to the chat." actions={<InviteButton tenant={tenant} />}>
        <PeopleTable slug={tenant.slug} />
      </Section>
      <Invitations slug={tenant.slug} />
    </>
  );
}

export function InviteButton({ tenant }: { tenant: TenantName }) {
  const [overlay, open] = useOverlay();
  if (!useAccess().manages) return null;
  return (
    <>
      <Action
        icon={Plus}
        look="primary"
        onClick={() => open((close) => <InviteDialog tenant={tenant} onClose={close} />)}
      >
        Invite someone
      </Action>
      {overlay}
    </>
  );
}

export function Invitations({ slug }: { slug: string }) {
  const { manages } = useAccess();
  const [overlay, open] = useOverlay();
  const invitations = useQuery({
    queryKey: ["admin", "invitations", slug],
    queryFn: () => dataOf(api.GET("/admin/tenants/{slug}/invitations", ofTenant(slug))),
  });

  function askToRevoke({ id, email }: Invitation) {
    async function revoke() {
      await refreshAfter(api.DELETE("/admin/tenants/{slug}/invitations/{id}", inTenant(slug, id)));
      toast(`Revoked the invitation of ${email}`);
    }
    open((close) => (
      <Confirm title={`Revoke the invitation of ${email}?`} action="Revoke" onConfirm={revoke} onClose={close}>
        Its link stops working. You can invite them again.
      </Confirm>
    ));
  }

  return (
    <Section title="Pending invitations" description="If a link is lost, invite the same address again.">
      <Loaded query={invitations}>
        {({ data }) => (
          <DataTable
            label="Pending invitations"
            prefix="invitations_"
            rows={data}
            rowKey={({ id }) => id}
            empty={<p className="card hint">None are pending.</p>}
            columns={[
              { id: "email", header: "Address", sortBy: ({ email }) => email, cell: ({ email }) => email },
              { id: "role", header: "Role", minor: true, cell: ({ role }) => roles[role].label },
              {
                id: "by",
                header: "Invited by",
                minor: true,
                cell: ({ invited_by }) => invited_by ?? "The admin token",
              },
              { id: "expires", header: "Expires", minor: true, cell: ({ expires_at }) => <Time at={expires_at} /> },
              manages && {
                id: "actions",
                header: "Actions",
                actions: true,
                cell: (invitation) => <Action onClick={() => askToRevoke(invitation)}>Revoke</Action>,
              },
            ]}
          />
        )}
      </Loaded>
      {overlay}
    </Section>
  );
}
