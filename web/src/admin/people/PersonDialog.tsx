import { api, dataOf } from "../../api/client";
import { queryClient } from "../../api/queryClient";
import type { Person, Role } from "../../api/schema.gen";
import { sessionQuery } from "../../api/session";
import { Field } from "../../ui/Field";
import { useAccess } from "../access";
import { CallerLimits } from "../limits/CallerLimits";
import { Conflict } from "../limits/Conflict";
import { useEditor } from "../limits/useEditor";
import { inTenant } from "../queries";
import { SelectField } from "../ui/controls";
import { FormDialog } from "../ui/FormDialog";
import { toast } from "../ui/toasts";
import { roleOptions, roles } from "./roles";

const snapshotOf = ({ name, role, limits }: Person) => ({ fields: { name, role }, limits });

export function PersonDialog({ person, onClose }: { person: Person; onClose(): void }) {
  const { operates, session } = useAccess();
  const path = inTenant(person.tenant, person.id);
  const editor = useEditor({
    labels: { name: "Name", role: "Role" },
    current: snapshotOf(person),
    read: async () => snapshotOf(await dataOf(api.GET("/admin/tenants/{slug}/people/{id}", path))),
    write: ({ fields: { name, role }, limits }) =>
      api.PATCH("/admin/tenants/{slug}/people/{id}", {
        ...path,
        body: { name, role: role as Role | undefined, limits },
      }),
    onSaved() {
      toast(`Saved ${person.email}`);
      if (person.id === session.id) void queryClient.invalidateQueries(sessionQuery);
      onClose();
    },
  });

  return (
    <FormDialog
      title={`Edit ${person.email}`}
      action="Save"
      wide
      pending={editor.pending}
      error={editor.error}
      notice={<Conflict theirs={editor.theirs} />}
      onSubmit={editor.save}
      onClose={onClose}
    >
      {person.sign_in_method === "password" ? (
        <div className="field-pair">
          <Field {...editor.input("name")} required={false} />
          <SelectField
            {...editor.select("role")}
            options={roleOptions(operates)}
            hint={roles[editor.fieldValue("role") as Role].can}
          />
        </div>
      ) : (
        <p className="hint">Their name and role come from the identity provider.</p>
      )}
      <CallerLimits slug={person.tenant} caller={{ person: person.id }} state={editor.limits} />
    </FormDialog>
  );
}
