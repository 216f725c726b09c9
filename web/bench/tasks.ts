import { type Browser, type Page, test } from "@playwright/test";

/** Durations are in microseconds: `dur` by the clock, and `tdur` in the thread's CPU time. */
interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  dur?: number;
  tdur?: number;
}

const MARK = "main-thread";
const categories = ["disabled-by-default-devtools.timeline", "devtools.timeline", "blink.user_timing"];

/** Traces the page during some work, and returns its main thread's longest task by each clock, in milliseconds. */
export async function longestTask(browser: Browser, page: Page, work: () => Promise<void>) {
  await browser.startTracing(page, { categories, path: test.info().outputPath("trace.json") });
  await work();
  // The mark tells which thread is the page's, and that the trace lasted to the end.
  await page.evaluate((name) => void performance.mark(name), MARK);
  const events: TraceEvent[] = JSON.parse((await browser.stopTracing()).toString()).traceEvents;
  const main = events.find(({ name }) => name === MARK);
  if (!main) throw new Error("The trace ended before the work did.");
  const tasks = events.filter(({ name, pid, tid }) => name === "RunTask" && pid === main.pid && tid === main.tid);
  const longest = (clock: "dur" | "tdur") => tasks.reduce((most, task) => Math.max(most, task[clock] ?? 0), 0) / 1000;
  return { wall: longest("dur"), cpu: longest("tdur") };
}
