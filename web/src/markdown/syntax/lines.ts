import type { StateBlock } from "markdown-it";

/** A line without its indent, or the markers of the lists and quotations around it. */
export function lineAt(state: StateBlock, line: number): string {
  return state.src.slice((state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0), state.eMarks[line]);
}

/** How far a line is indented within its container. It is negative for a line outside the container. */
export function indentAt(state: StateBlock, line: number): number {
  return (state.sCount[line] ?? 0) - state.blkIndent;
}
