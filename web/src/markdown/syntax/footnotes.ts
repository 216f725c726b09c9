import type { MarkdownIt, StateBlock, StateInline } from "markdown-it";
import { indentAt, lineAt } from "./lines";

/** Footnotes stay where the model wrote them, under its own labels, so that they need no ids and never move. */
export function footnotes(parser: MarkdownIt): void {
  parser.block.ruler.before("reference", "footnote", note, { alt: ["paragraph", "reference"] });
  parser.inline.ruler.after("link", "footnote_mark", mark);
}

function note(state: StateBlock, line: number, _end: number, silent: boolean): boolean {
  const [, label, text = ""] = /^\[\^([\w-]{1,40})\]:(.*)/.exec(lineAt(state, line)) ?? [];
  if (!label || indentAt(state, line) >= 4) return false;
  if (silent) return true;
  state.env.references ??= {};
  state.env.references[keyOf(label)] = { href: "", title: "" };
  state.line = line + 1;
  Object.assign(state.push("footnote", "", 0), { info: label, content: text.trim(), map: [line, state.line] });
  return true;
}

function mark(state: StateInline, silent: boolean): boolean {
  // In silent mode a link's label is being measured, and the parser would take a mark for a link within it.
  if (silent || state.src[state.pos] !== "[") return false;
  const [whole, label] = /^\[\^([\w-]{1,40})\]/.exec(state.src.slice(state.pos, state.posMax)) ?? [];
  // Without a note, [^a-z] is more likely a regular expression.
  if (!whole || !label || !(/^\d+$/.test(label) || state.env.references?.[keyOf(label)])) return false;
  state.push("footnote_mark", "", 0).content = label;
  state.pos += whole.length;
  return true;
}

/** The parser keeps links' labels in upper case, so none can equal this. */
const keyOf = (label: string) => `note ${label}`;
