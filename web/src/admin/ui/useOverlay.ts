import { type ReactNode, useState } from "react";

export type OpenOverlay = (draw: (close: () => void) => ReactNode) => void;

/** One dialog at a time, for a screen that has many. It outlives the row that opened it. */
export function useOverlay(): [ReactNode, OpenOverlay] {
  const [overlay, setOverlay] = useState<ReactNode>();
  return [overlay, (draw) => setOverlay(draw(() => setOverlay(undefined)))];
}
