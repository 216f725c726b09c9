import type { Reporter, TestCase, TestResult } from "@playwright/test/reporter";
import type { Figure } from "./figures";

/** Prints the figures of a run, in Markdown. */
export default class Table implements Reporter {
  readonly #rows = [["Measure", "Result", "Beside", "At most"]];

  onTestEnd(_test: TestCase, { annotations }: TestResult): void {
    for (const { type, description = "" } of annotations) {
      if (type !== "figure") continue;
      const { name, value, unit, beside = "", atMost }: Figure = JSON.parse(description);
      const format = (amount: number) => `${amount.toFixed(unit === "KB" ? 1 : 0)} ${unit}`;
      const target = atMost === undefined ? "" : `${format(atMost)}${value > atMost ? ": missed" : ""}`;
      this.#rows.push([name, format(value), beside, target]);
    }
  }

  onEnd(): void {
    const width = (column: number) => Math.max(...this.#rows.map((row) => row[column]?.length ?? 0));
    const [header = "", ...lines] = this.#rows.map(
      (row) => `| ${row.map((cell, column) => cell.padEnd(width(column))).join(" | ")} |`,
    );
    console.log(["", header, header.replace(/[^|]/g, "-"), ...lines].join("\n"));
  }
}
