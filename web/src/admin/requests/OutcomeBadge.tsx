import { Badge } from "../ui/Badge";
import { describeOutcome } from "../words";

export function OutcomeBadge({ outcome }: { outcome: string | null }) {
  const { label, tone } = describeOutcome(outcome);
  return <Badge tone={tone}>{label}</Badge>;
}
