import "../ui/figures.css";
import "./usage.css";
import { useQueries, useQuery } from "@tanstack/react-query";
import { Link, useLocation } from "wouter";
import type { UsageDimension, UsageReport, UsageRow } from "../../api/schema.gen";
import { useAccess } from "../access";
import { Segments } from "../ui/controls";
import { type Column, DataTable } from "../ui/DataTable";
import { Section } from "../ui/Page";
import { Empty, Failed, Loaded, Loading } from "../ui/states";
import { useUrlState } from "../ui/useUrlState";
import { Chart, Swatch } from "./Chart";
import { ExportLink, FilterControls, filterQuery, noFilters, withQuery } from "./filters";
import { groupings } from "./groups";
import { arrivals, type Measure, measures, totalOf } from "./measures";
import { PeriodPicker, periodOf } from "./PeriodPicker";
import { describePeriod, type Period, rangeQuery } from "./period";
import { colorOf, leaders, outcomeSeries, remainder, type UsageQuery, usageQuery, valuesOf } from "./series";

type MeasureName = keyof typeof measures;

/** Usage of all tenants or, given a slug, of that one. */
export function UsageView({ slug }: { slug?: string }) {
  const [path] = useLocation();
  const oneTenant = !useAccess().seesAll || slug !== undefined;
  const [view, setView] = useUrlState({
    ...noFilters,
    period: "30d",
    from: "",
    to: "",
    by: "",
    show: "requests",
    page: "",
  });
  const dimensions = (Object.keys(groupings) as UsageDimension[]).filter((name) => !oneTenant || name !== "tenant");
  const by = dimensions.find((name) => name === view.by) ?? (oneTenant ? "model" : "tenant");
  const show = (Object.keys(measures) as MeasureName[]).find((name) => name === view.show) ?? "requests";
  const change: typeof setView = (changes) => setView({ ...changes, page: "" });

  const chosen = periodOf(view);
  const period = typeof chosen === "string" ? undefined : chosen;
  const filters = filterQuery({ ...view, tenant: slug ?? view.tenant });
  const query = { ...filters, ...(period && rangeQuery(period)) };
  // Grouping by what is filtered on adds no rows, and brings its name.
  const named = (["key", "person"] as const).filter((name) => filters[name]);
  const group_by = [...new Set([by, ...named, ...(groupings[by].inTenant && !oneTenant ? (["tenant"] as const) : [])])];
  const report = useQuery({ ...usageQuery({ ...query, group_by }), enabled: period !== undefined });

  const narrowed = (row: UsageRow) => ({
    ...(row.tenant && { tenant: row.tenant }),
    [by]: groupings[by].id(row) ?? "",
  });
  const links = {
    deeper: (row: UsageRow) => withQuery(path, { ...view, ...narrowed(row), by: groupings[by].next, page: "" }),
    log: (row: UsageRow) =>
      withQuery("/admin/requests", { ...filters, ...narrowed(row), period: view.period, from: view.from, to: view.to }),
  };

  return (
    <>
      <div className="cluster toolbar">
        <div className="cluster">
          <PeriodPicker choice={view} onChange={change} />
          <FilterControls filters={view} sample={report.data?.data[0]} fixedTenant={oneTenant} onChange={change} />
        </div>
        {period && (
          <ExportLink
            path="/admin/usage.csv"
            query={{ ...query, group_by: group_by.join(), interval: period.interval }}
          />
        )}
      </div>
      {period ? (
        <>
          <Totals report={report.data} show={show} onChange={(show) => change({ show })} />
          <Section
            title={`${measures[show].label} by ${by}`}
            description={describePeriod(period)}
            actions={
              <Segments
                label="Group by"
                value={by}
                options={dimensions.map((value) => ({ value, label: groupings[value].label }))}
                onChange={(by) => change({ by })}
              />
            }
          >
            <Loaded query={report}>
              {({ data }) =>
                data.length === 0 ? (
                  <Empty title="No usage in this period">Choose a longer period, or fewer filters.</Empty>
                ) : (
                  <>
                    <LeadersChart rows={data} by={by} measure={measures[show]} period={period} query={query} />
                    <Breakdown rows={data} by={by} show={show} links={links} />
                  </>
                )
              }
            </Loaded>
          </Section>
          {report.data?.data.length !== 0 && <Outcomes period={period} query={query} />}
        </>
      ) : (
        <Empty title="That is not a period">{String(chosen)}</Empty>
      )}
    </>
  );
}

function Totals({ report, show, onChange }: { report?: UsageReport; show: MeasureName; onChange(show: string): void }) {
  return (
    <div className="figures" role="radiogroup" aria-label="Measure">
      {Object.entries(measures).map(([name, measure]) => (
        <label key={name}>
          <input type="radio" name="measure" checked={name === show} onChange={() => onChange(name)} />
          <span>{measure.label}</span>
          <strong>{report ? totalOf(measure, report.totals) : "–"}</strong>
        </label>
      ))}
    </div>
  );
}

interface Slice {
  period: Period;
  query: UsageQuery;
}

/** Asks for each leader's series by itself, since every group at every step could pass the API's bound on rows. */
function LeadersChart({
  rows,
  by,
  measure,
  period,
  query,
}: Slice & { rows: UsageRow[]; by: UsageDimension; measure: Measure }) {
  const { id, name, inTenant } = groupings[by];
  const top = leaders(rows, by, measure);
  const hasRest = top.length === 0 || rows.some((row) => measure.weight(row) > 0 && !top.includes(row));
  const filters = [...top.map((row) => ({ [by]: id(row) })), ...(hasRest ? [{}] : [])];
  const reports = useQueries({
    queries: filters.map((filter) => usageQuery({ ...query, ...filter, interval: period.interval })),
  });

  const failed = reports.filter(({ error }) => error);
  if (failed[0]) return <Failed error={failed[0].error} onRetry={() => failed.map(({ refetch }) => refetch())} />;
  if (reports.some(({ data }) => !data)) return <ChartLoading />;
  const values = (index: number) => valuesOf(reports[index]?.data?.data ?? [], period, measure);
  const series = top.map((row, rank) => ({
    id: id(row) ?? "",
    name: inTenant && row.tenant_name ? `${name(row)} · ${row.tenant_name}` : name(row),
    color: colorOf(rank),
    values: values(rank),
  }));
  if (hasRest) series.push(remainder(values(top.length), series, measure));
  return <Chart key={by} title={`${measure.label} by ${by}`} period={period} series={series} scale={measure} />;
}

const ChartLoading = () => (
  <div className="chart-loading">
    <Loading />
  </div>
);

function Outcomes({ period, query }: Slice) {
  const report = useQuery(usageQuery({ ...query, group_by: ["outcome"], interval: period.interval }));
  return (
    <Section
      title="Outcomes"
      description="How requests ended. Hide the successes, in the legend, to see the rest closely."
    >
      <Loaded query={report}>
        {({ data }) => <Chart title="Outcomes" period={period} series={outcomeSeries(data, period)} scale={arrivals} />}
      </Loaded>
    </Section>
  );
}

interface BreakdownProps {
  rows: UsageRow[];
  by: UsageDimension;
  show: MeasureName;
  links: Record<"deeper" | "log", (row: UsageRow) => string>;
}

function Breakdown({ rows, by, show, links }: BreakdownProps) {
  const { label, id, name, inTenant } = groupings[by];
  const top = leaders(rows, by, measures[show]);
  const group: Column<UsageRow> = {
    id: "name",
    header: label,
    sortBy: name,
    cell: (row) => (
      <span className="usage-group">
        <Swatch color={colorOf(top.indexOf(row))} />
        <span className="two-lines">
          {id(row) ? <Link href={links.deeper(row)}>{name(row)}</Link> : <span>{name(row)}</span>}
          {inTenant && row.tenant_name && <span>{row.tenant_name}</span>}
        </span>
      </span>
    ),
  };
  const figures = Object.entries(measures).map(
    ([id, measure]): Column<UsageRow> => ({
      id,
      header: measure.label,
      numeric: true,
      minor: id !== show,
      sortBy: (row) => measure.of(row) ?? -1,
      cell: (row) => <span title={measure.exact(measure.of(row) ?? 0)}>{totalOf(measure, row)}</span>,
    }),
  );
  const log: Column<UsageRow> = {
    id: "log",
    header: "Request log",
    actions: true,
    cell: (row) =>
      id(row) &&
      row.requests > 0 && (
        <Link className="button small quiet" href={links.log(row)} aria-label={`Log of ${name(row)}`}>
          Log
        </Link>
      ),
  };
  return (
    <DataTable
      label={`Usage by ${by}`}
      rows={rows}
      rowKey={(row) => `${row.tenant}/${id(row)}`}
      columns={[group, ...figures, log]}
      defaultSort={show === "latency" ? "-requests" : `-${show}`}
      pageSize={10}
    />
  );
}
