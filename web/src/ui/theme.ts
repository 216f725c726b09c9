import { storage } from "./storage";
import { Store } from "./store";

export type Theme = "system" | "light" | "dark";

/** public/theme.js reads the same key, before the first paint. */
const KEY = "sluice.theme";

function storedTheme(): Theme {
  const stored = storage.read(KEY);
  return stored === "light" || stored === "dark" ? stored : "system";
}

export const theme = new Store(storedTheme());

theme.subscribe(() => {
  document.documentElement.dataset.theme = theme.get();
  storage.write(KEY, theme.get());
});

addEventListener("storage", ({ key }) => {
  if (key === KEY) theme.set(storedTheme());
});
