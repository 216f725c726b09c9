import type { ReactNode } from "react";
import { Icon, type IconName } from "../../ui/Icon";

/** A quiet line about an answer. Its children are its actions. */
export function Note({ icon, text, children }: { icon: IconName; text: string; children?: ReactNode }) {
  return (
    <div className="note">
      <p>
        <Icon name={icon} />
        {text}
      </p>
      {children}
    </div>
  );
}
