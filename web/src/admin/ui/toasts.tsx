import { Icon } from "../../ui/Icon";
import { Store, useStore } from "../../ui/store";

const SHOWN_MS = 6000;
const MOST_SHOWN = 2;

const toasts = new Store<{ id: number; text: string }[]>([]);
let lastId = 0;

const dismiss = (id: number) => toasts.set(toasts.get().filter((other) => other.id !== id));

/** Says that something was done. A failure goes to its form, or to orToast. */
export function toast(text: string): void {
  toasts.set([...toasts.get(), { id: ++lastId, text }].slice(-MOST_SHOWN));
  setTimeout(dismiss, SHOWN_MS, lastId);
}

export function Toasts() {
  return (
    <div className="console-toasts" aria-live="polite">
      {useStore(toasts).map(({ id, text }) => (
        <div key={id} className="tone-good">
          <Icon name="check" />
          <p>{text}</p>
          <button type="button" className="icon-button" aria-label="Dismiss" onClick={() => dismiss(id)}>
            <Icon name="close" />
          </button>
        </div>
      ))}
    </div>
  );
}
