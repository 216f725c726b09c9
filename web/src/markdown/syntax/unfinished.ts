// The end of an answer that is still arriving is shown as it will most likely turn out, or not yet at all.
import type { MarkdownIt, StateCore, StateInline } from "markdown-it";

/** Lines whose meaning is not yet known: bare markers, a fence, a table's row, a link's definition. */
const UNDECIDED_LINE = /^[\s>*+\-_=#`~$\\\d.)!]*(?:$|\[(?:[ xX]?|\^?[\w-]{1,40}|\^)\]?:? ?$|```|~~~|\||\[[^\]^]+\]:)/;
const MAX_WITHHELD_LINE = 2_000;
/** A table's head without the rule under it, and marks that open or close nothing yet. */
const UNDECIDED_END = /(?:^|\n)\|.*$|[\s*_~]{1,8}\\?$|\\$/;
const OPEN_LINK = /^(!?\[\^?)([^[\]\n]{0,200})(?:\](?:\((?:[^\s()]|\([^\s()]*\))*(?:\([^\s()]*| "[^"]*"?| )?)?)?$/;
const UNDERSCORE = 0x5f;

export function withoutUndecidedLine(text: string): string {
  const start = text.lastIndexOf("\n") + 1;
  return text.length - start <= MAX_WITHHELD_LINE && UNDECIDED_LINE.test(text.slice(start))
    ? text.slice(0, start)
    : text;
}

export function unfinished(parser: MarkdownIt): void {
  parser.core.ruler.before("block", "undecided_end", (state) => {
    if (state.env.growing) state.src = state.src.replace(UNDECIDED_END, "");
  });
  parser.core.ruler.push("open_address", unlinkOpenAddress);
  parser.inline.ruler.before("backticks", "open_code", openCode);
  parser.inline.ruler.after("image", "open_link", openLink);
  parser.inline.ruler2.after("balance_pairs", "open_emphasis", closeEmphasis);
}

/** The text from here to the end, if that end is still growing and begins with one of the given characters. */
function growingRest(state: StateInline, silent: boolean, starts: string): string {
  const applies = state.env.growing && !silent && state.posMax === state.src.length;
  return applies && starts.includes(state.src.charAt(state.pos)) ? state.src.slice(state.pos) : "";
}

function openCode(state: StateInline, silent: boolean): boolean {
  const [, ticks, code = ""] = /^(`+)(?!`)(.*)$/.exec(growingRest(state, silent, "`")) ?? [];
  if (!ticks || code.includes(ticks)) return false;
  if (code) state.push("code_inline", "code", 0).content = code;
  state.pos = state.posMax;
  return true;
}

/** Shows a link's label alone until its address is whole. */
function openLink(state: StateInline, silent: boolean): boolean {
  const [, opener, label = ""] = OPEN_LINK.exec(growingRest(state, silent, "![")) ?? [];
  const isIndex = opener === "[" && /\w/.test(state.src.charAt(state.pos - 1));
  if (!opener || isIndex) return false;
  if (opener === "[") {
    state.pos += 1;
    state.posMax = state.pos + label.length;
    state.md.inline.tokenize(state);
  }
  state.pos = state.posMax = state.src.length;
  return true;
}

/** Half of a bare address leads somewhere else. */
function unlinkOpenAddress({ env, tokens }: StateCore): void {
  const spans = tokens[0]?.children ?? [];
  const close = spans.findLastIndex(({ markup }) => markup === "linkify");
  if (!env.growing || close < 0 || spans.slice(close + 1).some(({ content }) => /\s/.test(content))) return;
  spans.splice(close, 1);
  spans.splice(close - 2, 1);
}

function closeEmphasis(state: StateInline): void {
  if (!state.env.growing) return;
  const { delimiters } = state;
  const unclosed = [];
  let pairedUntil = -1;
  for (const [index, delimiter] of delimiters.entries()) {
    pairedUntil = Math.max(pairedUntil, delimiter.end);
    // A lone mark, as in 2*3 or _private, is seldom emphasis.
    const doubtful = delimiter.length === 1 && (delimiter.close || delimiter.marker === UNDERSCORE);
    if (index > pairedUntil && delimiter.open && !doubtful) unclosed.push(delimiter);
  }
  for (const opener of unclosed.reverse()) {
    state.push("text", "", 0);
    opener.end = delimiters.push({ ...opener, token: state.tokens.length - 1, end: -1, open: false, close: true }) - 1;
  }
}
