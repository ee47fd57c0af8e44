// What a key press means, whatever the layout or input method.

/** Safari's mark on the Enter that accepts an input method's word, in place of `isComposing`. */
const COMPOSING_KEY_CODE = 229;

export function isComposing(event: Pick<KeyboardEvent, "isComposing" | "keyCode">): boolean {
  return event.isComposing || event.keyCode === COMPOSING_KEY_CODE;
}

/** The key's name. A letter is in lower case, and one of another script goes by its place. */
export function keyOf({ key, code }: Pick<KeyboardEvent, "key" | "code">): string {
  if (/^[a-z]$/i.test(key)) return key.toLowerCase();
  const place = /^Key([A-Z])$/.exec(code)?.[1];
  return place && /^\P{ASCII}+$/u.test(key) ? place.toLowerCase() : key;
}

/** Elements that have their own use for letters and arrows. */
export const TAKES_KEYS = "dialog, select, textarea, input:not([type=range])";
