import "katex/dist/katex.css";
import katex, { type KatexOptions } from "katex";
import { MAX_FORMULA_LENGTH } from "./bounds";

interface KatexNode {
  attributes?: Record<string, string>;
  children?: KatexNode[];
  toNode(): HTMLElement;
}

const { __renderToDomTree: build } = katex as unknown as {
  __renderToDomTree(tex: string, options: KatexOptions): KatexNode;
};

/** A few characters of these can cost any amount of work: macros, and a count of columns. */
const UNBOUNDED =
  /\\(?:[gex]?def|(?:future)?let|(?:re)?newcommand|providecommand)(?![a-z])|\\begin\s*\{align(?:ed)?at\*?\}(?!\s*\{\d\})/;

/** Returns a formula as it is seen, with MathML for a screen reader. It throws if the TeX is wrong or past a bound. */
export function typeset(tex: string, displayMode: boolean): HTMLElement {
  if (tex.length > MAX_FORMULA_LENGTH || UNBOUNDED.test(tex)) throw new RangeError("The formula is past a bound.");
  // Without trust, KaTeX makes no link, image, class, id or style that the TeX asks for.
  const tree = build(tex, {
    displayMode,
    trust: false,
    strict: "ignore",
    maxSize: 10,
    macros: { "\\label": "\\@firstoftwo{}{#1}" },
  });
  setStylesAside(tree);
  const formula = tree.toNode();
  for (const element of formula.querySelectorAll<SVGElement>("svg[data-style]")) {
    element.style.cssText = element.dataset.style ?? "";
  }
  for (const { style } of formula.querySelectorAll<HTMLElement>("[style*=color]")) {
    style.backgroundColor = "";
    style.borderColor = "";
    style.color &&= legible(style.color);
  }
  return formula;
}

/** KaTeX writes a few styles as attributes, which the Content-Security-Policy refuses. */
function setStylesAside({ attributes, children = [] }: KatexNode): void {
  if (attributes?.style) {
    attributes["data-style"] = attributes.style;
    delete attributes.style;
  }
  children.forEach(setStylesAside);
}

/** Keeps a colour's hue, at a lightness that can be read on either theme. */
function legible(color: string): string {
  return `light-dark(oklch(from ${color} min(l, 0.48) c h), oklch(from ${color} max(l, 0.78) c h))`;
}
