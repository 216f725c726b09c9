import { storage } from "./storage";
import { Store } from "./store";

const OWNER_KEY = "sluice.person";
const PREFIX = "sluice.personal.";

/** Whose things this page may store. */
let owner: string | undefined;

/** Makes the storage this person's, and deletes whatever another left in it. */
export function claimStorage(personId: string): void {
  if (storage.read(OWNER_KEY) !== personId) clearPersonalStorage();
  owner = personId;
  storage.write(OWNER_KEY, personId);
}

export function clearPersonalStorage(): void {
  owner = undefined;
  for (const key of storage.keys()) {
    if (key.startsWith(PREFIX) || key === OWNER_KEY) storage.write(key, undefined);
  }
}

// Someone has signed out, or in as another person, in another tab. A page load leaves nothing of the last in memory.
addEventListener("storage", ({ key, newValue }) => {
  if (key !== OWNER_KEY || !owner || newValue === owner) return;
  owner = undefined;
  location.replace("/");
});

/** A Store that outlasts the page and the session, but not signing out. */
export class Saved<Value extends object> extends Store<Value> {
  readonly #empty: string;
  #name: string;
  /** It is false if the browser refused the last value. */
  isKept = true;

  constructor(name: string, empty: Value) {
    super({ ...empty, ...parse(storage.read(PREFIX + name)) });
    this.#name = name;
    this.#empty = JSON.stringify(empty);
  }

  override set(value: Value): void {
    const text = JSON.stringify(value);
    if (owner) this.isKept = storage.write(PREFIX + this.#name, text === this.#empty ? undefined : text);
    super.set(value);
  }

  rename(name: string): void {
    this.forget();
    this.#name = name;
    this.set(this.get());
  }

  forget(): void {
    storage.write(PREFIX + this.#name, undefined);
  }
}

function parse(text = "{}"): object {
  try {
    return JSON.parse(text);
  } catch {
    return {};
  }
}
