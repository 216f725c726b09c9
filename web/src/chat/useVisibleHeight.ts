import { useEffect } from "react";

/** Fits the page into what a touch keyboard leaves of the screen. Safari slides the page under it otherwise. */
export function useVisibleHeight(): void {
  useEffect(() => {
    const viewport = visualViewport;
    if (!viewport) return undefined;
    const fit = () => {
      if (viewport.scale > 1.01) return; // a pinch is no keyboard
      document.documentElement.style.setProperty("--visible-height", `${viewport.height}px`);
      scrollTo(0, 0);
    };
    viewport.addEventListener("resize", fit);
    return () => {
      viewport.removeEventListener("resize", fit);
      document.documentElement.style.removeProperty("--visible-height");
    };
  }, []);
}
