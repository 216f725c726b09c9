import { asProblem } from "../../api/problem";
import { Icon } from "../../ui/Icon";
import { Store, useStore } from "../../ui/store";

const SHOWN_MS = 6000;
const MOST_SHOWN = 2;

interface Toast {
  id: number;
  text: string;
  failed: boolean;
}

const toasts = new Store<Toast[]>([]);
let lastId = 0;

const dismiss = (id: number) => toasts.set(toasts.get().filter((other) => other.id !== id));

function show(text: string, failed: boolean): number {
  toasts.set([...toasts.get(), { id: ++lastId, text, failed }].slice(-MOST_SHOWN));
  return lastId;
}

/** Says that something was done. */
export function toast(text: string): void {
  setTimeout(dismiss, SHOWN_MS, show(text, false));
}

/** For an action with no form to show its error in. It stays until it is dismissed. */
export function toastFailure(error: unknown): void {
  const { message, requestId } = asProblem(error);
  show(requestId ? `${message} (${requestId})` : message, true);
}

export function Toasts() {
  return (
    <div className="console-toasts" aria-live="polite">
      {useStore(toasts).map(({ id, text, failed }) => (
        <div key={id} className={failed ? "tone-danger" : "tone-good"}>
          <Icon name={failed ? "alert" : "check"} />
          <p>{text}</p>
          <button type="button" className="icon-button" aria-label="Dismiss" onClick={() => dismiss(id)}>
            <Icon name="close" />
          </button>
        </div>
      ))}
    </div>
  );
}
