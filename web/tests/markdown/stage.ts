import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, type Locator, type Page } from "@playwright/test";
import { build } from "vite";
import { test as base } from "../support/fixtures";

/** A page with the renderer alone, so that a test decides where each update ends. */
export class Stage {
  readonly page: Page;
  readonly main: Locator;

  constructor(page: Page) {
    this.page = page;
    this.main = page.getByRole("main");
  }

  async show(text: string, streaming = false): Promise<void> {
    await this.page.evaluate((args) => stage.render([args.text], args.streaming), { text, streaming });
  }

  /** Waits for the highlighter and the maths to have loaded. */
  async warmUp(): Promise<void> {
    await this.show("$x$\n```js\nnull\n```");
    await expect(this.main.locator(".katex, .hljs-literal")).toHaveCount(2);
  }

  /** Renders each text, and returns it with its elements' names and no attributes. Formulas read as ⟦TeX⟧. */
  outlines(texts: string[], streaming = false): Promise<string[]> {
    return this.page.evaluate(
      (args) => {
        const outline = (node: Node): string => {
          if (!(node instanceof HTMLElement)) return node.textContent ?? "";
          if (node.matches(".markdown-formula")) return `⟦${(node.querySelector("annotation") ?? node).textContent}⟧`;
          if (node.matches(".markdown-code-bar, p:empty")) return "";
          const content = [...node.childNodes].map(outline).join("");
          return node.matches("main, div, span, p, pre, thead, tbody") ? content : `${node.localName}(${content})`;
        };
        return args.texts.map((text) => {
          stage.render([text], args.streaming);
          return outline(stage.main);
        });
      },
      { texts, streaming },
    );
  }

  async expectOutlines(cases: [text: string, outline: string][], streaming = false): Promise<void> {
    const texts = cases.map(([text]) => text);
    const outlines = await this.outlines(texts, streaming);
    expect(texts.map((text, index) => [text, outlines[index]])).toEqual(cases);
  }
}

export const test = base.extend<{ stage: Stage }, { stageFiles: string }>({
  stageFiles: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern
    async ({}, use) => {
      const outDir = await mkdtemp(join(tmpdir(), "sluice-markdown-"));
      const configFile = join(import.meta.dirname, "../../vite.config.ts");
      await build({ configFile, root: import.meta.dirname, base: "/stage/", logLevel: "error", build: { outDir } });
      await use(outDir);
      await rm(outDir, { recursive: true });
    },
    { scope: "worker" },
  ],

  // The page has the real server's origin and Content-Security-Policy.
  async stage({ page, server, stageFiles }, use) {
    const policy = (await fetch(server.url)).headers.get("Content-Security-Policy") ?? "";
    expect(policy).toContain("default-src 'none'");
    await page.route(`${server.url}/stage/**`, (route) => {
      const path = join(stageFiles, route.request().url().split("/stage/")[1] ?? "");
      return route.fulfill({ path, headers: { "Content-Security-Policy": policy } });
    });
    const elsewhere: string[] = [];
    page.on("request", (request) => request.url().startsWith(`${server.url}/`) || elsewhere.push(request.url()));
    await page.goto(`${server.url}/stage/index.html`);
    await use(new Stage(page));
    expect(elsewhere).toEqual([]);
  },
});
