import { Store, useStore } from "./store";

const latest = new Store({ text: "", count: 0 });

/** Has a screen reader say this once it has finished what it is saying. */
export function announce(text: string): void {
  latest.set({ text, count: latest.get().count + 1 });
}

export function Announcer() {
  const { text, count } = useStore(latest);
  return (
    <div className="visually-hidden" role="status" aria-label="Announcements">
      {/* A new element, so that the same words are said again. */}
      <p key={count}>{text}</p>
    </div>
  );
}
