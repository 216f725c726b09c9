import { useQuery } from "@tanstack/react-query";
import { api, dataOf } from "../../api/client";
import type { Key, Overflow } from "../../api/schema.gen";
import { Field } from "../../ui/Field";
import { CallerLimits } from "../limits/CallerLimits";
import { EditorDialog } from "../limits/EditorDialog";
import { useEditor } from "../limits/useEditor";
import { choicesQuery, inTenant, ofTenant } from "../queries";
import { SelectField } from "../ui/controls";

const overflows = [
  { value: "trim", label: "Drop its oldest turns" },
  { value: "refuse", label: "Refuse it" },
];

/** As a datetime-local field holds it. */
function localTime(moment: string): string {
  const time = new Date(moment);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

const snapshotOf = (key?: Key) => ({
  fields: {
    name: key?.name ?? "",
    workflow: key?.workflow ?? "default",
    on_overflow: key?.on_overflow ?? "trim",
    expires_at: key?.expires_at ? localTime(key.expires_at) : "",
  },
  limits: key?.limits ?? {},
});

interface KeyDialogProps {
  slug: string;
  /** With none, a key is issued. */
  existing?: Key;
  onSaved(key: Key): void;
  onClose(): void;
}

export function KeyDialog({ slug, existing, onSaved, onClose }: KeyDialogProps) {
  const workflows = useQuery(choicesQuery(slug)).data?.workflows ?? [];
  const path = existing && inTenant(slug, existing.id);
  const editor = useEditor({
    labels: { name: "Name", workflow: "Workflow", on_overflow: "If a prompt is too long", expires_at: "Expires" },
    current: snapshotOf(existing),
    read: path && (async () => snapshotOf(await dataOf(api.GET("/admin/tenants/{slug}/keys/{id}", path)))),
    write({ fields: { on_overflow, expires_at, ...fields }, limits }): Promise<Key> {
      const body = {
        ...fields,
        limits,
        on_overflow: on_overflow as Overflow | undefined,
        expires_at: expires_at === "" ? null : expires_at && new Date(expires_at).toISOString(),
      };
      return path
        ? dataOf(api.PATCH("/admin/tenants/{slug}/keys/{id}", { ...path, body }))
        : dataOf(api.POST("/admin/tenants/{slug}/keys", { ...ofTenant(slug), body: { name: "", ...body } }));
    },
    onSaved,
  });

  return (
    <EditorDialog
      title={existing ? `Edit ${existing.name}` : "Issue a key"}
      action={existing ? "Save" : "Issue key"}
      wide
      editor={editor}
      onClose={onClose}
    >
      <div className="field-pair">
        <Field {...editor.input("name")} hint="What will use it, such as “backend”." />
        <Field
          {...editor.input("expires_at")}
          error={editor.input("expires_at").error && "Choose a time in the future, or leave it empty for never."}
          type="datetime-local"
          max="9999-12-31T23:59"
          required={false}
          hint="In your time zone. Leave it empty for never."
        />
      </div>
      <div className="field-pair">
        <SelectField
          {...editor.select("workflow")}
          hint="It decides deadlines, retries and fallbacks."
          options={[...new Set([...workflows, editor.fieldValue("workflow")])].map((value) => ({
            value,
            label: value,
          }))}
        />
        <SelectField {...editor.select("on_overflow")} options={overflows} />
      </div>
      <CallerLimits slug={slug} caller={existing && { key: existing.id }} state={editor.limits} />
    </EditorDialog>
  );
}
