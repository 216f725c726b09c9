import { decodeNamedCharacterReference } from "decode-named-character-reference";

/** Stands in for markdown-it's table of entities (see vite.config.ts), which is 15 KB that every browser already has. */
export function decodeHTMLStrict(reference: string): string {
  const name = /^&([a-z][a-z0-9]*);$/i.exec(reference)?.[1];
  return (name && decodeNamedCharacterReference(name)) || reference;
}
