/** Several minutes of speech. Anyone who wants more reads it at their own pace. */
const MAX_SPOKEN = 4000;

/** A rendered answer as it is read aloud. innerText would leave out the parts that are not laid out. */
export function spoken(answer: Element): string {
  const text = wordsOf(answer).replace(/\s+/g, " ").trim();
  return text.length > MAX_SPOKEN ? `${text.slice(0, MAX_SPOKEN)}… The rest is in the conversation.` : text;
}

function wordsOf(node: Node): string {
  if (!(node instanceof Element)) return node.textContent ?? "";
  if (node.matches("[aria-hidden=true], annotation, button")) return "";
  const words = [...node.childNodes].map(wordsOf).join("");
  return node.matches("span, a, strong, em, s, code") ? words : ` ${words} `;
}
