import { api, dataOf } from "../../api/client";
import type { Plan } from "../../api/schema.gen";
import { toast } from "../../problems/toasts";
import { plural } from "../format";
import { planOptions } from "../plans/options";
import { useChange } from "../queries";
import { SelectField } from "../ui/controls";
import { FormDialog } from "../ui/FormDialog";

interface ChangePlanProps {
  slugs: string[];
  plans: Plan[];
  onDone(): void;
  onClose(): void;
}

export function ChangePlanDialog({ slugs, plans, onDone, onClose }: ChangePlanProps) {
  const move = useChange(
    (plan: string) => dataOf(api.POST("/admin/tenant-plans", { body: { tenants: slugs, plan: plan || null } })),
    ({ changed, unchanged }) => {
      toast(`Changed the plan of ${plural(changed, "tenant")}${unchanged > 0 ? `; ${unchanged} had it already` : ""}`);
      onDone();
      onClose();
    },
  );
  return (
    <FormDialog
      title={`Change the plan of ${plural(slugs.length, "tenant")}`}
      action="Change plan"
      pending={move.isPending}
      error={move.error}
      onSubmit={(field) => move.mutate(field("plan"))}
      onClose={onClose}
    >
      <SelectField
        name="plan"
        label="New plan"
        hint="It applies at once, to all of them or none. Limits that are set for a tenant stay."
        defaultValue={plans[0]?.slug}
        options={planOptions(plans)}
      />
    </FormDialog>
  );
}
