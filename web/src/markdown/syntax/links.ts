import type { MarkdownIt } from "markdown-it";

/** Only an address on another site, or of a mailbox, makes a link. Any other stays the text that the model wrote. */
export function links(parser: MarkdownIt): void {
  parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url) && URL.canParse(url) && !isOurs(url);
  // A bare domain makes no link, because "main.py" and "README.md" are domains too.
  parser.linkify.set({ fuzzyLink: false }).add("www.", {
    validate: (text, start) => /^[\w-]+\.[\w\-.~:/?#@%&=+]*[\w/]/.exec(text.slice(start))?.[0].length ?? 0,
    normalize: (match) => {
      match.url = `https://${match.url}`;
    },
  });
}

const isOurs = (url: string) => new URL(url).origin === location.origin;
