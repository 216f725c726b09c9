import "./overlays.css";
import * as Radix from "@radix-ui/react-tooltip";
import type { ReactElement, ReactNode } from "react";

/** One goes around each page that has tooltips, so that the next opens at once while one is open. */
export function Tooltips({ children }: { children: ReactNode }) {
  return (
    <Radix.Provider delayDuration={400} disableHoverableContent>
      {children}
    </Radix.Provider>
  );
}

export function Tooltip({ text, children }: { text: ReactNode; children: ReactElement }) {
  return (
    <Radix.Root>
      {/* A menu or dialog hands the focus back as it closes, which is no call for a tooltip unless a key did it. */}
      <Radix.Trigger asChild onFocus={(event) => event.target.matches(":focus-visible") || event.preventDefault()}>
        {children}
      </Radix.Trigger>
      <Radix.Portal>
        <Radix.Content className="tooltip" side="bottom" sideOffset={6} collisionPadding={8}>
          {text}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
