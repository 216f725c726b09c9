import { api, dataOf } from "../../api/client";
import type { IssuedKey, Key } from "../../api/schema.gen";
import { inTenant, useChange } from "../queries";
import { SelectField } from "../ui/controls";
import { FormDialog } from "../ui/FormDialog";

const overlaps = [
  { value: "0", label: "Now, because it has leaked" },
  { value: "3600", label: "In 1 hour" },
  { value: "86400", label: "In 24 hours" },
  { value: "604800", label: "In 7 days" },
  { value: "2592000", label: "In 30 days" },
];

interface RotateProps {
  slug: string;
  existing: Key;
  onRotated(key: IssuedKey): void;
  onClose(): void;
}

export function RotateDialog({ slug, existing, onRotated, onClose }: RotateProps) {
  const rotate = useChange(
    (overlap_seconds: number) =>
      dataOf(
        api.POST("/admin/tenants/{slug}/keys/{id}/rotate", {
          ...inTenant(slug, existing.id),
          body: { overlap_seconds },
        }),
      ),
    onRotated,
  );
  return (
    <FormDialog
      title={`Rotate ${existing.name}?`}
      action="Rotate key"
      pending={rotate.isPending}
      error={rotate.error}
      onSubmit={(field) => rotate.mutate(Number(field("overlap")))}
      onClose={onClose}
    >
      <p>The key gets a new secret, and keeps its limits and what it has used.</p>
      {existing.old_secret_expires_at && (
        <p className="callout tone-warning">
          The secret from before the last rotation still works, and will stop at once.
        </p>
      )}
      <SelectField name="overlap" label="The current secret stops working" defaultValue="86400" options={overlaps} />
    </FormDialog>
  );
}
