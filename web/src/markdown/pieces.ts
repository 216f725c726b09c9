const PIECE_LENGTH = 3_000;

/**
 * Cuts long text between lines, so that only the last piece is highlighted and laid out again as it grows.
 * Each piece is highlighted alone, so a cut prefers an empty line before an unindented one, which is seldom in a string.
 */
export function piecesOf(text: string): string[] {
  const pieces: string[] = [];
  for (let start = 0; start < text.length; ) {
    const gap = text.slice(start + PIECE_LENGTH, start + 2 * PIECE_LENGTH).search(/\n\n\S/);
    const end =
      gap >= 0 ? start + PIECE_LENGTH + gap + 2 : text.indexOf("\n", start + 2 * PIECE_LENGTH) + 1 || text.length;
    pieces.push(text.slice(start, end));
    start = end;
  }
  return pieces;
}
