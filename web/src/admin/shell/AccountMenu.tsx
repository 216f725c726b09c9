import { type Session, signOut } from "../../api/session";
import { Icon } from "../../ui/Icon";
import { Menu, MenuChoice, MenuItem, MenuLink, MenuSeparator } from "../../ui/Menu";
import { useStore } from "../../ui/store";
import { theme } from "../../ui/theme";
import { toastFailure } from "../ui/toasts";

const themes = [
  { value: "system", label: "System", icon: "system" },
  { value: "light", label: "Light", icon: "light" },
  { value: "dark", label: "Dark", icon: "dark" },
] as const;

export function AccountMenu({ session }: { session: Session }) {
  const trigger = (
    <button type="button" className="console-link">
      <Icon name="account" />
      {session.email}
    </button>
  );
  return (
    <Menu trigger={trigger} side="top">
      <MenuLink icon="account" href="/account">
        Account
      </MenuLink>
      <MenuChoice label="Theme" value={useStore(theme)} options={themes} onChange={(value) => theme.set(value)} />
      <MenuSeparator />
      <MenuItem icon="leave" onSelect={() => signOut().catch(toastFailure)}>
        Sign out
      </MenuItem>
    </Menu>
  );
}
