/** localStorage, which a browser may block or find full. What is stored is then simply not remembered. */
export const storage = {
  read: (key: string) => attempt(() => localStorage.getItem(key)) ?? undefined,

  keys: () => attempt(() => Object.keys(localStorage)) ?? [],

  /** Reports whether it was stored. An older value never outlives a failure to replace it. */
  write(key: string, value: string | undefined): boolean {
    if (value !== undefined && attempt(() => localStorage.setItem(key, value)) !== null) return true;
    attempt(() => localStorage.removeItem(key));
    return value === undefined;
  },
};

function attempt<Result>(action: () => Result): Result | null {
  try {
    return action();
  } catch {
    return null;
  }
}
