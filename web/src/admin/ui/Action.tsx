import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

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
      onClick={() => pending || onClick()}
    >
      {Shape && <Shape className="icon" aria-hidden="true" />}
      {children}
    </button>
  );
}
