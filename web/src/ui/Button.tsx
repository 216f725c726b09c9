import type { ReactNode } from "react";
import { Icon, type IconName } from "./Icon";

/** The small button of a notice or a row. */
export function Button({ icon, onClick, children }: { icon?: IconName; onClick(): void; children: ReactNode }) {
  return (
    <button type="button" className="button small" onClick={() => onClick()}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
