import type { MouseEvent } from "react";

/** For a button that saves. The second half of a double click would go ahead past a conflict that the first had found. */
export function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail > 1) event.preventDefault();
}
