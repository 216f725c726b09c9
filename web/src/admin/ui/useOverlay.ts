import { type ReactNode, useState } from "react";

export type OpenOverlay = (draw: (close: () => void) => ReactNode) => void;

/** One dialog at a time, for a screen that has many. It outlives the row that opened it. */
export function useOverlay(): [ReactNode, OpenOverlay] {
  const [overlay, setOverlay] = useState<ReactNode>();
  const open: OpenOverlay = (draw) => {
    // One that was dismissed while it saved closes again once it has, and must not close the next.
    const drawn = draw(() => setOverlay((shown: ReactNode) => (shown === drawn ? undefined : shown)));
    setOverlay(drawn);
  };
  return [overlay, open];
}
