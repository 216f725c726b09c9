import { useState } from "react";
import { Link } from "wouter";
import type { Activity, Overview, RouteStatus, Trouble } from "../../api/schema.gen";
import { Icon } from "../../ui/Icon";
import { formatCount, formatDuration, formatPercent, plural } from "../format";
import { tenantPath } from "../paths";
import { causes } from "../providers/causes";
import { RemedyButton, RouteRemedies } from "../remedies/Remedies";
import { Action } from "../ui/Action";
import { Badge } from "../ui/Badge";
import { Section } from "../ui/Page";
import { describeReason } from "../words";
import { troubleKey } from "./live";

const AT_FIRST = 6;
const MOST_SHARES = 3;
/** A trouble that was seen this lately may only be between two requests. */
const QUIET_MS = 5000;

export function Troubles({ overview: { troubles, routes, activity } }: { overview: Overview }) {
  const [all, setAll] = useState(false);
  const more = troubles.length > AT_FIRST && (
    <Action onClick={() => setAll(!all)}>{all ? "Show fewer" : `Show all ${troubles.length}`}</Action>
  );
  return (
    <Section title="What is holding requests back" actions={more}>
      {troubles.length === 0 ? (
        <Remainder activity={activity} />
      ) : (
        <ul className="notices">
          {troubles.slice(0, all ? undefined : AT_FIRST).map((trouble) => (
            <TroubleRow
              key={troubleKey(trouble)}
              trouble={trouble}
              route={routes.find(({ name }) => name === trouble.route)}
            />
          ))}
        </ul>
      )}
    </Section>
  );
}

/** Requests can suffer with no trouble to name: a tenant admin is told nothing of routes, and a bad request is none. */
function Remainder({ activity: { waiting_for_routes: queued, failures, refusals } }: { activity: Activity }) {
  const ended = (reasons: Record<string, number>, how: string) =>
    Object.entries(reasons).map(
      ([reason, count]) => `${formatCount(count)} ${how} in the last minute: ${describeReason(reason).toLowerCase()}.`,
    );
  const facts = [
    ...(queued > 0 ? [`${formatCount(queued)} waiting for a model.`] : []),
    ...ended(failures, "failed"),
    ...ended(refusals, "refused"),
  ];
  if (facts.length > 0) return <p>{facts.join(" ")}</p>;
  return (
    <p className="all-clear tone-good">
      <Icon name="check" />
      Nothing, now or in the last minute.
    </p>
  );
}

function evidence({ count, waiting, quiet_for_ms, route }: Trouble, status?: RouteStatus): string {
  const facts = [
    waiting > 0 && `${formatCount(waiting)} waiting`,
    count > 0 && `${route ? `${plural(count, "call")} failed` : `${formatCount(count)} refused`} in the last minute`,
    quiet_for_ms >= QUIET_MS && `last seen ${formatDuration(quiet_for_ms)} ago`,
  ].filter(Boolean);
  if (facts.length === 0 && status?.drained)
    facts.push(`By ${status.drained.by}${status.drained.note && `: ${status.drained.note}`}`);
  return facts.length > 0 ? `${facts.join(", ")}.` : "";
}

function TroubleRow({ trouble, route }: { trouble: Trouble; route?: RouteStatus }) {
  const { cause, tenants, limit_scope } = trouble;
  const { whose, tone, advice } = causes[cause];
  const [heaviest] = tenants;
  const crowded = cause === "tenant_limit" || cause === "route_limit" || cause === "provider_rate_limit";
  const holderTab = { key: "keys", person: "people" }[limit_scope ?? ""];
  return (
    <li className={`tone-${tone}`}>
      <Badge tone={tone}>{whose}</Badge>
      <div>
        <h3>{trouble.summary}</h3>
        <p className="hint">
          {evidence(trouble, cause === "route_drained" ? route : undefined)} {advice}
        </p>
        {trouble.route && heaviest && (
          <p className="shares">
            {crowded ? "Caused most by" : "Hits"}
            {tenants.slice(0, MOST_SHARES).map(({ slug, name, share }) => (
              <span key={slug}>
                {" "}
                <Link href={tenantPath(slug)}>{name}</Link> {formatPercent(share)}
              </span>
            ))}
          </p>
        )}
      </div>
      <div className="cluster">
        {heaviest && crowded && (
          <>
            <RemedyButton kind="throttle" tenant={heaviest} named={route !== undefined} />
            <RemedyButton kind="cancel" tenant={heaviest} />
          </>
        )}
        {route &&
          (crowded ? (
            <RemedyButton kind={route.drained ? "reopen" : "drain"} route={route} />
          ) : (
            <RouteRemedies route={route} />
          ))}
        {heaviest && cause === "tenant_budget" && limit_scope === "tenant" && (
          <RemedyButton kind="budget" tenant={heaviest} />
        )}
        {trouble.tenant && (holderTab || cause === "tenant_budget") && (
          <Link className="button small" href={tenantPath(trouble.tenant, holderTab)}>
            See {holderTab ?? "limits"}
          </Link>
        )}
      </div>
    </li>
  );
}
