/** A browser may block a storage, or find it full. What is stored is then simply not remembered. */
const guarded = (area: () => Storage) => ({
  read: (key: string) => attempt(() => area().getItem(key)) ?? undefined,

  keys: () => attempt(() => Object.keys(area())) ?? [],

  /** Reports whether it was stored. An older value never outlives a failure to replace it. */
  write(key: string, value: string | undefined): boolean {
    if (value !== undefined && attempt(() => area().setItem(key, value)) !== null) return true;
    attempt(() => area().removeItem(key));
    return value === undefined;
  },
});

/** Shared by all tabs. */
export const storage = guarded(() => localStorage);

/** This tab's own. It outlasts a reload, but not the tab. */
export const tabStorage = guarded(() => sessionStorage);

function attempt<Result>(action: () => Result): Result | null {
  try {
    return action();
  } catch {
    return null;
  }
}
