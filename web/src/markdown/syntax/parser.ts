import markdownIt, { type Env, type Token } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";
import { MAX_DEPTH } from "../bounds";
import { footnotes } from "./footnotes";
import { links } from "./links";
import { maths } from "./maths";
import { tables } from "./tables";
import { unfinished } from "./unfinished";

export type References = NonNullable<Env["references"]>;

// HTML is off, so tags are text. The parser drops what nests past its own limit, so ours must come first.
const parser = markdownIt({ html: false, linkify: true, maxNesting: MAX_DEPTH + 1 })
  .use(cjkFriendly)
  .use(links)
  .use(tables)
  .use(maths)
  .use(footnotes)
  .use(unfinished);

/** Finds the blocks, and leaves the text within them unparsed. */
export function parseBlocks(source: string): { tokens: Token[]; references: References | undefined } {
  const tokens: Token[] = [];
  const env: Env = {};
  parser.block.parse(source, parser, env, tokens);
  return { tokens, references: env.references };
}

/** Parses a paragraph, heading or cell. One that is `growing` may end in the middle of its markup. */
export function parseInline(
  source: string,
  env: { references?: References; growing: boolean; cell: boolean },
): Token[] {
  return parser.parseInline(source, env)[0]?.children ?? [];
}
