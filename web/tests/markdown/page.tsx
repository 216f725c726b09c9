import "../../src/ui/theme.css";
import "../../src/ui/controls.css";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { Markdown } from "../../src/markdown/Markdown";

const main = document.querySelector("main") as HTMLElement;
Object.assign(main.style, { maxWidth: "48rem", margin: "auto", padding: "1rem" });
const root = createRoot(main);
const frame = () => new Promise(requestAnimationFrame);

const controls = {
  main,
  frame,
  /** Renders answers at once. No answers clears the page. */
  render(texts: string[], streaming = false): void {
    // biome-ignore lint/suspicious/noArrayIndexKey: an answer is known by its place
    const answers = texts.map((text, index) => <Markdown key={index} text={text} streaming={streaming} />);
    flushSync(() => root.render(answers));
  },
  /** Waits for a frame that changes nothing. Highlighting and maths, once loaded, work in every frame until done. */
  async settled(): Promise<string> {
    for (let before: string | undefined; before !== main.innerHTML; ) {
      before = main.innerHTML;
      await frame();
      await frame();
    }
    return main.innerHTML;
  },
};
window.stage = controls;

declare global {
  var stage: typeof controls;
}
