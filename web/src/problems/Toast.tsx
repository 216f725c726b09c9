import { Store, useStore } from "../ui/store";
import { ProblemNotice } from "./ProblemNotice";
import { RetryButton } from "./RetryButton";

const failure = new Store<{ heading: string; error: unknown; retry(): void } | undefined>(undefined);

/** Runs an action that has no place of its own to show a failure, such as a menu's. */
export function orToast(heading: string, action: () => Promise<unknown>): void {
  failure.set(undefined);
  action().catch((error) => failure.set({ heading, error, retry: () => orToast(heading, action) }));
}

/** It stays until it is dismissed, so that there is time to read it and to copy its request id. */
export function Toast() {
  const failed = useStore(failure);
  if (!failed) return null;
  return (
    <div className="toast">
      <ProblemNotice error={failed.error} heading={failed.heading} onDismiss={() => failure.set(undefined)}>
        <RetryButton error={failed.error} onRetry={failed.retry} />
      </ProblemNotice>
    </div>
  );
}
