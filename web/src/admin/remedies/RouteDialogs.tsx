import { api, dataOf } from "../../api/client";
import type { RouteStatus } from "../../api/schema.gen";
import { toast } from "../../problems/toasts";
import { Field } from "../../ui/Field";
import { formatDuration, formatRelative } from "../format";
import { useChange } from "../queries";
import { FormDialog } from "../ui/FormDialog";
import { describeFailure } from "../words";

interface RouteDialogProps {
  route: RouteStatus;
  onClose(): void;
}

export function DrainDialog({ route: { name: route }, onClose }: RouteDialogProps) {
  const drain = useChange(
    (note: string) => api.POST("/admin/routes/drain", { body: { route, note } }),
    () => {
      toast(`${route} is drained`);
      onClose();
    },
  );
  return (
    <FormDialog
      title={`Drain ${route}?`}
      action="Drain"
      danger
      pending={drain.isPending}
      error={drain.error}
      onSubmit={(field) => drain.mutate(field("note"))}
      onClose={onClose}
    >
      <p>
        No node sends it anything until you reopen it. Running streams finish. Other requests go to the model’s other
        routes and fallbacks, and are refused if it has none.
      </p>
      <Field name="note" label="Note" required={false} autoComplete="off" hint="For other operators." />
    </FormDialog>
  );
}

export function ReopenDialog({ route: { name: route, drained }, onClose }: RouteDialogProps) {
  const reopen = useChange(
    () => api.POST("/admin/routes/reopen", { body: { route } }),
    () => {
      toast(`${route} is back in service`);
      onClose();
    },
  );
  return (
    <FormDialog
      title={`Reopen ${route}?`}
      action="Reopen"
      pending={reopen.isPending}
      error={reopen.error}
      onSubmit={reopen.mutate}
      onClose={onClose}
    >
      <p>Every node starts sending it requests again.</p>
      {drained && (
        <p className="hint">
          Drained by {drained.by} {formatRelative(drained.since)}
          {drained.note ? `: ${drained.note}` : "."}
        </p>
      )}
    </FormDialog>
  );
}

export function ProbeDialog({ route: { name: route }, onClose }: RouteDialogProps) {
  const probe = useChange(() => dataOf(api.POST("/admin/routes/probe", { body: { route } })));
  const result = probe.data;
  return (
    <FormDialog
      title={`Probe ${route}`}
      action={probe.isIdle ? "Send a probe" : "Probe again"}
      dismiss="Done"
      pending={probe.isPending}
      error={probe.error}
      onSubmit={probe.mutate}
      onClose={onClose}
    >
      <p>
        A probe is one real call of a few tokens, charged to no tenant. If it is answered, the route’s breaker closes on
        every node.
      </p>
      <div role="status">
        {probe.isPending && <p className="callout tone-neutral">Waiting for the provider, for up to 20 seconds…</p>}
        {result && (
          <p className={`callout tone-${result.answered ? "good" : "danger"}`}>
            <strong>
              {result.answered ? "Answered in" : "Failed after"} {formatDuration(result.duration_ms)}
            </strong>
            {result.failure && (
              <>
                {describeFailure(result.failure.class)}.<code className="hint">{result.failure.summary}</code>
              </>
            )}
          </p>
        )}
      </div>
    </FormDialog>
  );
}
