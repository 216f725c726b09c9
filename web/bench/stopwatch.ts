import type { BrowserContext, Page } from "@playwright/test";

/** Times in milliseconds, on the page's own clock. */
interface Sighting {
  /** The last click or input before it, or 0, which is when the navigation began. */
  asked: number;
  inDocument: number;
  painted: number;
}

declare global {
  interface Window {
    sighting: Promise<Sighting>;
  }
}

/** Runs in the page, so that no round trip to the driver is timed. */
function watchFor(selector: string): void {
  let asked = 0;
  for (const type of ["click", "input"]) addEventListener(type, ({ timeStamp }) => (asked = timeStamp), true);
  window.sighting = new Promise((seen) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector(selector)) return;
      observer.disconnect();
      const inDocument = performance.now();
      // A task that is posted from a frame runs once that frame is painted.
      requestAnimationFrame(() => setTimeout(() => seen({ asked, inDocument, painted: performance.now() })));
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true });
  });
}

/** Opens an address in a tab that is still blank, and waits for an element. */
export async function load(page: Page, url: string, selector: string): Promise<Sighting> {
  await page.addInitScript(watchFor, selector);
  await page.goto(url, { waitUntil: "commit" });
  return page.evaluate(() => window.sighting);
}

/** The time from a navigation to the paint of an element, in a tab of its own. */
export async function timeLoad(context: BrowserContext, url: string, selector: string): Promise<number> {
  const page = await context.newPage();
  const { painted } = await load(page, url, selector);
  await page.close();
  return painted;
}

/** The time from a click or an input to the paint of the element that it brings. */
export async function timeAction(page: Page, act: () => Promise<void>, selector: string): Promise<number> {
  await page.evaluate(watchFor, selector);
  await act();
  const { asked, painted } = await page.evaluate(() => window.sighting);
  return painted - asked;
}
