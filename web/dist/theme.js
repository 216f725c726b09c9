// Runs before the first paint, so that a chosen theme never flashes the other. src/ui/theme.ts stores the choice.
try {
  document.documentElement.dataset.theme = localStorage.getItem("sluice.theme") ?? "system";
} catch {
  // Storage is blocked, so the system's theme applies.
}
