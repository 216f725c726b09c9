// What lies past any of these bounds is shown as plain text. Lengths are in UTF-16 code units.

/** Of one answer. */
export const MAX_TEXT_LENGTH = 512 * 1024;
export const MAX_LINES = 25_000;
/** Of one table, list or quotation. A table's cell is three tokens, and a list's item five. */
export const MAX_BLOCK_TOKENS = 50_000;
/** Of elements within each other. Each level of a list is two. */
export const MAX_DEPTH = 32;
/** Of one paragraph, heading or cell. */
export const MAX_INLINE_LENGTH = 20_000;
export const MAX_FORMULA_LENGTH = 4_000;
/** Of a line of code to highlight. Some grammars take quadratic time over a line. */
export const MAX_CODE_LINE_LENGTH = 1_000;
