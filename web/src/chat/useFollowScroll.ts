import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "react";

/** Scroll positions are fractional, and heights are not. */
const ROUNDING_PX = 2;
/** The bottom moves while an answer streams, so a scroll towards it may fall a little short. */
const NEAR_BOTTOM_PX = 64;

/** Keeps a scroller at its bottom, except while the reader has scrolled up. A new `subject` takes it back there. */
export function useFollowScroll(subject: unknown) {
  const scroller = useRef<HTMLElement>(null);
  const position = useRef({ top: 0, following: true, subject });
  const [following, setFollowing] = useState(true);

  const noteMovement = useCallback(() => {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    const gap = scrollHeight - clientHeight - scrollTop;
    const last = position.current;
    if (gap <= ROUNDING_PX || (scrollTop > last.top && gap <= NEAR_BOTTOM_PX)) last.following = true;
    else if (scrollTop < last.top) last.following = false;
    last.top = scrollTop;
    setFollowing(last.following);
  }, []);

  const follow = useCallback(() => {
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    noteMovement();
  }, [noteMovement]);

  const keepUp = useCallback(() => {
    noteMovement(); // the reader's scroll event may not have fired yet
    if (position.current.following) follow();
  }, [noteMovement, follow]);

  useLayoutEffect(() => {
    if (position.current.subject === subject) keepUp();
    else follow();
    position.current.subject = subject;
  });

  useEffect(() => {
    const element = scroller.current;
    if (!element) return undefined;
    const resizes = new ResizeObserver(keepUp);
    for (const box of [element, ...element.children]) resizes.observe(box);
    element.addEventListener("scroll", noteMovement, { passive: true });
    return () => {
      resizes.disconnect();
      element.removeEventListener("scroll", noteMovement);
    };
  }, [keepUp, noteMovement]);

  return { scroller, following, follow };
}
