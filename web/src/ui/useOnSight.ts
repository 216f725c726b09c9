import { useEffect, useEffectEvent, useState } from "react";

/** Returns a ref. While `enabled`, `onSight` is called when its element is in view, or nearly. */
export function useOnSight(enabled: boolean, onSight: () => void) {
  const [element, setElement] = useState<Element | null>(null);
  const seen = useEffectEvent(onSight);
  useEffect(() => {
    if (!element || !enabled) return undefined;
    const root = element.closest("[data-scroller]");
    const observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && seen(), {
      root,
      rootMargin: "400px",
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [element, enabled]);
  return setElement;
}
