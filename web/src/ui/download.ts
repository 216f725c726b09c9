export function download(file: Blob, name: string): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  // Safari reads the file only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
