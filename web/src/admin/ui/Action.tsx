import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { ignoreSecondClick } from "./once";

interface ActionProps {
  icon?: LucideIcon;
  look?: "primary" | "danger";
  pending?: boolean;
  onClick(): void;
  children: ReactNode;
}

export function Action({ icon: Shape, look, pending, onClick, children }: ActionProps) {
  return (
    <button
      type="button"
      className={`button small ${look ?? ""}`}
      aria-disabled={pending}
      onClickCapture={pending === undefined ? undefined : ignoreSecondClick}
      onClick={(event) => pending || event.defaultPrevented || onClick()}
    >
      {Shape && <Shape className="icon" aria-hidden="true" />}
      {children}
    </button>
  );
}
