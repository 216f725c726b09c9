import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "../../api/client";
import { Problem } from "../../api/problem";
import { queryClient } from "../../api/queryClient";
import type { LimitChanges, Tenant } from "../../api/schema.gen";
import { serverNow } from "../../api/serverClock";
import { toast } from "../../problems/toasts";
import { Dialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";
import { readAmount, writeAmount } from "../limits/amounts";
import { describeLimit, limits, type Unit } from "../limits/catalogue";
import { choicesQuery, ofTenant, tenantQuery, useChange } from "../queries";
import { Segments, SelectField } from "../ui/controls";
import { FormDialog } from "../ui/FormDialog";
import { Loaded } from "../ui/states";

const kinds = {
  throttle: {
    title: (name: string) => `Throttle ${name}`,
    action: "Throttle",
    done: (name: string) => `${name} is throttled`,
    names: ["concurrent_streams", "requests_per_minute", "tokens_per_minute"],
    presets: { "To a half": 0.5, "To a tenth": 0.1, Block: 0 },
    preset: "To a tenth",
    duration: "1 hour",
  },
  budget: {
    title: (name: string) => `Raise the budget of ${name}`,
    action: "Raise the budget",
    done: (name: string) => `${name} has a higher budget`,
    names: ["daily_usd", "monthly_usd", "daily_tokens", "monthly_tokens"],
    presets: { "+25%": 1.25, "+50%": 1.5, Double: 2 },
    preset: "+50%",
    duration: "24 hours",
  },
} as const;

type Kind = keyof typeof kinds;

const hours = (count: number) => (now: Date) => now.getTime() + count * 3_600_000;

const durations: Record<string, (now: Date) => number> = {
  "15 minutes": hours(0.25),
  "1 hour": hours(1),
  "4 hours": hours(4),
  "24 hours": hours(24),
  "7 days": hours(168),
  "The rest of the day (UTC)": (now) => new Date(now).setUTCHours(24, 0, 0, 0),
  "The rest of the month (UTC)": (now) => Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1),
};

/** What a throttle is a share of, for a tenant that has no such limit. */
const unlimitedAs: Record<string, number> = { concurrent_streams: 10, requests_per_minute: 600 };

interface OverrideDialogProps {
  slug: string;
  kind: Kind;
  onClose(): void;
}

/** Lowers a tenant's rates or raises its budgets, until a time. */
export function OverrideDialog({ slug, ...props }: OverrideDialogProps) {
  // The presets are shares of what the operator allows just now, which an override replaces. Own limits hold beside it.
  const tenant = useQuery({
    queryKey: ["granted", slug],
    gcTime: 0,
    async queryFn() {
      const [{ name, own_limits }, { limits }] = await Promise.all([
        queryClient.fetchQuery(tenantQuery(slug)),
        queryClient.fetchQuery(choicesQuery(slug)),
      ]);
      return { slug, name, limits, own_limits };
    },
  });
  if (tenant.data) return <OverrideForm tenant={tenant.data} {...props} />;
  return (
    <Dialog title={kinds[props.kind].title(slug)} onClose={props.onClose}>
      <Loaded query={tenant}>{() => null}</Loaded>
    </Dialog>
  );
}

type Granted = Pick<Tenant, "slug" | "name" | "limits" | "own_limits">;

function OverrideForm({ tenant, kind, onClose }: Omit<OverrideDialogProps, "slug"> & { tenant: Granted }) {
  const { title, action, done, presets, duration, ...defaults } = kinds[kind];
  const names = defaults.names.filter((name) => kind === "throttle" || tenant.limits[name] !== null);
  const unitOf = (name: (typeof names)[number]) => limits[name].unit as Unit;

  function describeNow(name: (typeof names)[number]): string {
    const [now, own] = [`Now: ${describeLimit(name, tenant.limits[name])}`, tenant.own_limits[name]];
    return typeof own === "number" ? `${now}. The tenant’s own limit of ${describeLimit(name, own)} holds too.` : now;
  }

  function scaled(preset: string): Record<string, string> {
    const factor = (presets as Record<string, number>)[preset] ?? 1;
    const entries = names.flatMap((name) => {
      const now = tenant.limits[name] ?? unlimitedAs[name];
      if (now === undefined) return [];
      return [[name, writeAmount(unitOf(name) === "usd" ? now * factor : Math.ceil(now * factor), unitOf(name))]];
    });
    return Object.fromEntries(entries);
  }

  const [preset, setPreset] = useState<string>(defaults.preset);
  const [typed, setTyped] = useState(() => scaled(preset));
  const [errors, setErrors] = useState<Record<string, string>>({});
  const create = useChange(
    async ({ limits, lasts, note }: { limits: LimitChanges; lasts: string; note: string }) => {
      if (Object.keys(limits).length === 0) {
        throw new Problem({ message: "Give at least one limit.", reason: "no_limits", source: "request" });
      }
      const expires_at = new Date(durations[lasts]?.(new Date(serverNow())) ?? 0).toISOString();
      await api.POST("/admin/tenants/{slug}/overrides", {
        ...ofTenant(tenant.slug),
        body: { limits, expires_at, note },
      });
    },
    () => {
      toast(done(tenant.name));
      onClose();
    },
  );

  function submit(field: (name: string) => string) {
    const changes: LimitChanges = {};
    const faults: Record<string, string> = {};
    for (const name of names.filter((name) => field(name) !== "")) {
      const { value, error } = readAmount(field(name), unitOf(name));
      if (error === undefined) changes[name] = value;
      else faults[name] = error;
    }
    setErrors(faults);
    if (Object.keys(faults).length === 0)
      create.mutate({ limits: changes, lasts: field("lasts"), note: field("note") });
  }

  if (names.length === 0) {
    return (
      <Dialog title={title(tenant.name)} onClose={onClose}>
        <p>{tenant.name} has no budget, so there is none to raise.</p>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title={title(tenant.name)}
      action={action}
      pending={create.isPending}
      error={create.error}
      onSubmit={submit}
      onClose={onClose}
    >
      <Segments
        label="Preset"
        value={preset}
        options={Object.keys(presets).map((label) => ({ value: label, label }))}
        onChange={(chosen) => {
          setPreset(chosen);
          setTyped(scaled(chosen));
        }}
      />
      <div className="field-pair">
        {names.map((name) => (
          <Field
            key={name}
            name={name}
            label={limits[name].label}
            hint={describeNow(name)}
            error={errors[name]}
            required={false}
            autoComplete="off"
            placeholder="Unchanged"
            value={typed[name] ?? ""}
            onChange={({ target }) => {
              setPreset("");
              setTyped({ ...typed, [name]: target.value });
            }}
          />
        ))}
      </div>
      <SelectField
        name="lasts"
        label="For"
        hint="The usual limits then come back by themselves."
        defaultValue={duration}
        options={Object.keys(durations).map((label) => ({ value: label, label }))}
      />
      <Field name="note" label="Note" required={false} autoComplete="off" hint="The tenant’s admins can read it." />
    </FormDialog>
  );
}
