export const fold = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** Reports whether each word that was typed is in one of the texts, whatever the case or the accents. */
export function matches(typed: string, ...texts: string[]): boolean {
  const all = fold(texts.join("\n"));
  return fold(typed)
    .split(/\s+/)
    .every((word) => all.includes(word));
}
