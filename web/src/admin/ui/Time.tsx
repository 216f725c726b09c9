import { Store, useStore } from "../../ui/store";
import { formatDateTime, formatRelative } from "../format";

const ticks = new Store(0);
setInterval(() => ticks.set(ticks.get() + 1), 15_000);

/** "in 5 minutes", kept up to date, with the exact time on hover. */
export function Time({ at }: { at: string }) {
  useStore(ticks);
  return (
    <time dateTime={at} title={formatDateTime(at)}>
      {formatRelative(at)}
    </time>
  );
}
