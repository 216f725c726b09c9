import type { AuditEntry } from "../../api/schema.gen";
import { formatDateTime } from "../format";
import { describeLimit, isLimit, labelOf, type Setting } from "../limits/catalogue";
import { inWords } from "../words";

export interface Change {
  path: string;
  label: string;
  /** Absent for what was created, as `after` is for what was removed. */
  before?: string;
  after?: string;
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function describe(name: string, value: unknown): string {
  if (isLimit(name)) return describeLimit(name, value === undefined ? "inherit" : (value as Setting));
  if (value === null || value === undefined || value === "") return "None";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value !== "string") return JSON.stringify(value);
  return /(_at|^since)$/.test(name) ? formatDateTime(value) : value;
}

/** One line for each member that differs, with nested ones such as limits brought to the top. */
export function changesIn({ before, after }: Pick<AuditEntry, "before" | "after">): Change[] {
  function compare(path: string[], old: unknown, current: unknown): Change[] {
    if (isObject(old) || isObject(current)) {
      const [was, is] = [isObject(old) ? old : {}, isObject(current) ? current : {}];
      return Object.keys({ ...was, ...is }).flatMap((name) => compare([...path, name], was[name], is[name]));
    }
    const name = path.at(-1) ?? "";
    const [was, is] = [describe(name, old), describe(name, current)];
    if (was === is) return [];
    return [
      {
        path: path.join("."),
        label: isLimit(name) ? labelOf(name) : inWords(name),
        before: before ? was : undefined,
        after: after ? is : undefined,
      },
    ];
  }
  return compare([], before, after);
}
