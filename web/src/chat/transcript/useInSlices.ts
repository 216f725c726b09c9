import { useEffect, useReducer, useRef } from "react";

/** More than a page of earlier messages, which has to be drawn at once to keep the reader's place. */
const SLICE = 50;

/** Of many rows that come together, lets one more slice through in each frame, from the top, so that no task is long. */
export function useInSlices<Row extends { key: string }>(rows: Row[]): Row[] {
  const drawn = useRef(new Set<string>());
  const [, drawMore] = useReducer((slices: number) => slices + 1, 0);
  let room = SLICE;
  const shown = rows.filter(({ key }) => drawn.current.has(key) || room-- > 0);
  useEffect(() => {
    const noteDrawn = () => {
      drawn.current = new Set(shown.map(({ key }) => key));
    };
    if (shown.length === rows.length) return noteDrawn();
    const frame = requestAnimationFrame(() => {
      noteDrawn();
      drawMore();
    });
    return () => cancelAnimationFrame(frame);
  });
  return shown;
}
