import type { ReactNode } from "react";
import { Icon } from "../../ui/Icon";
import { Menu } from "../../ui/Menu";

export function RowMenu({ about, children }: { about: string; children: ReactNode }) {
  const trigger = (
    <button type="button" className="icon-button" aria-label={`Actions for ${about}`}>
      <Icon name="more" />
    </button>
  );
  return (
    <Menu trigger={trigger} align="end">
      {children}
    </Menu>
  );
}
