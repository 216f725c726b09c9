import { Dialog } from "../ui/Dialog";
import { closeOverlay } from "./layout";
import { MODIFIER, shortcuts } from "./shortcuts";

const rows = [
  { does: "Send", keys: ["Enter"] },
  { does: "New line", keys: ["Shift", "Enter"] },
  { does: "Stop the answer", keys: ["Esc"] },
  { does: "Edit your last message", keys: ["↑"] },
  ...shortcuts.map(({ does, key }) => ({ does, keys: [MODIFIER, key] })),
];

export function ShortcutsDialog() {
  return (
    <Dialog title="Keyboard shortcuts" onClose={closeOverlay}>
      <dl className="shortcuts">
        {rows.map(({ does, keys }) => (
          <div key={does}>
            <dt>{does}</dt>
            <dd>
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
