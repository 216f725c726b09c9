/** Safari ends a composition before the key that ended it arrives, and marks that key only by this code. */
const IME_KEY_CODE = 229;

/** Reports whether an input method owns this key press. */
export function isComposing(event: KeyboardEvent | { nativeEvent: KeyboardEvent }): boolean {
  const { isComposing, keyCode } = "nativeEvent" in event ? event.nativeEvent : event;
  return isComposing || keyCode === IME_KEY_CODE;
}
