import { useState } from "react";
import { api, dataOf } from "../../api/client";
import { Confirm } from "../../ui/Confirm";
import { useAccess } from "../access";
import { plural } from "../format";
import { type Caller, refreshAfter } from "../queries";
import { toast } from "../ui/toasts";

interface Target {
  slug: string;
  /** What to call the tenant, or its key or person. */
  name?: string;
  caller?: Caller;
}

/** It is absent for those who may not use it. */
export function CancelStreamsButton(target: Target) {
  const [asking, setAsking] = useState(false);
  if (!useAccess().manages) return null;
  return (
    <>
      <button type="button" className="button small" onClick={() => setAsking(true)}>
        Cancel streams
      </button>
      {asking && <CancelStreamsDialog {...target} onClose={() => setAsking(false)} />}
    </>
  );
}

export function CancelStreamsDialog({ slug, name = slug, caller, onClose }: Target & { onClose(): void }) {
  async function cancel() {
    const params = { path: { slug }, query: caller };
    const { cancelled } = await refreshAfter(dataOf(api.POST("/admin/tenants/{slug}/cancel-streams", { params })));
    toast(cancelled === 0 ? `${name} had no streams running` : `Cancelled ${plural(cancelled, "stream")} of ${name}`);
  }
  return (
    <Confirm title={`Cancel the streams of ${name}?`} action="Cancel streams" onConfirm={cancel} onClose={onClose}>
      Every running request ends at once, on every node, and is charged for what it has used. New requests can still
      start.
    </Confirm>
  );
}
