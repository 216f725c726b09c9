import "./usage.css";
import { useQueries, useQuery } from "@tanstack/react-query";
import type { UsageDimension, UsageRow } from "../../api/schema.gen";
import type { Period } from "../filters/period";
import { Section } from "../ui/Page";
import { Failed, Loaded, Loading } from "../ui/states";
import { Chart } from "./Chart";
import { groupings } from "./groups";
import { arrivals, type Measure } from "./measures";
import { colorOf, leaders, outcomeSeries, remainder, type UsageQuery, usageQuery, valuesOf } from "./series";

interface Slice {
  period: Period;
  query: UsageQuery;
}

/** Asks for each leader's series by itself, since every group at every step could pass the API's bound on rows. */
export function LeadersChart({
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

export function Outcomes({ period, query }: Slice) {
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
