import type { UsageDimension, UsageRow } from "../../api/schema.gen";
import { describeOutcome, describeReason } from "../words";

interface Grouping {
  label: string;
  /** The filter's value that selects the row's group. There is none for, say, the key of what people sent. */
  id(row: UsageRow): string | null;
  name(row: UsageRow): string;
  /** Its names are unique only within a tenant. */
  inTenant?: boolean;
  /** How to break one group down further. */
  next: UsageDimension;
}

const removed = (noun: string, id: string) => `Removed ${noun} ${id.slice(-6)}`;

export const groupings: Record<UsageDimension, Grouping> = {
  tenant: {
    label: "Tenant",
    id: (row) => row.tenant,
    name: (row) => row.tenant_name ?? "Erased tenants",
    next: "model",
  },
  model: { label: "Model", id: (row) => row.model, name: (row) => row.model || "No model", next: "key" },
  key: {
    label: "Key",
    id: (row) => row.key_id,
    name: ({ key_id, key_name }) => key_name ?? (key_id ? removed("key", key_id) : "People, with no key"),
    inTenant: true,
    next: "model",
  },
  person: {
    label: "Person",
    id: (row) => row.person_id,
    name: ({ person_id, person_email }) =>
      person_email ?? (person_id ? removed("person", person_id) : "Keys, with no person"),
    next: "model",
  },
  outcome: {
    label: "Outcome",
    id: (row) => row.outcome,
    name: (row) => describeOutcome(row.outcome).label,
    next: "reason",
  },
  reason: {
    label: "Reason",
    id: (row) => row.reason,
    name: ({ reason }) => (reason ? describeReason(reason) : "No failure"),
    next: "model",
  },
};
