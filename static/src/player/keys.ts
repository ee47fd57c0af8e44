// Which keys run the player.
//
// A click leaves the focus on what was clicked, where nobody sees it, so Space would press Full
// screen again and an arrow would change the speed. A control in or beside the player therefore
// keeps its own keys only if it was reached by keyboard.
import { useEffect } from "preact/hooks";
import { keyOf, TAKES_KEYS } from "../ui/keyboard.ts";
import type { Actions } from "./gestures.ts";

const TAKES_TEXT = "dialog, textarea, input:not([type=range], [type=radio], [type=checkbox])";
/** The keys to which a button, slider or menu would respond, apart from Enter and Escape. */
const WORKS_A_CONTROL = /^(.|Arrow.+|Page.+|Home|End)$/;

/** What a pointer has pressed since Tab was last used. Closing a menu goes back to its button. */
let pressed = new WeakSet<Element>();

function notePress({ target }: PointerEvent): void {
  if (!(target instanceof Element) || !target.closest("[data-player-keys]")) return;
  const control = target.closest("label")?.control ?? target.closest("button, a, input, select");
  if (control && !control.closest(TAKES_TEXT)) pressed.add(control);
}

function noteTab({ key }: KeyboardEvent): void {
  if (key === "Tab") pressed = new WeakSet();
}

/** Takes the focus off a control that has it only because of a pointer. Returns whether it did. */
export function releaseFocus(control: EventTarget | null): boolean {
  if (!(control instanceof HTMLElement) || !pressed.has(control)) return false;
  control.blur();
  return true;
}

/** Keys are the player's while focus is in it or nowhere, unless the focused control needs them. */
function isForPlayer({ target, key }: KeyboardEvent): boolean {
  if (target === document.body) return true;
  if (!(target instanceof Element) || !target.closest(".player")) return false;
  if (target.closest(TAKES_KEYS)) return false;
  if (key === " ") return !target.closest("button, a, summary");
  return !key.startsWith("Arrow") || !target.matches("input:not(.seek)");
}

export function useShortcuts({ gestures, toggleSound, toggleFullscreen }: Actions): void {
  useEffect(() => {
    const keys: Record<string, () => void> = {
      " ": () => gestures.toggle(),
      k: () => gestures.toggle(),
      ArrowLeft: () => gestures.skip(-5),
      ArrowRight: () => gestures.skip(5),
      j: () => gestures.skip(-30),
      l: () => gestures.skip(30),
      m: toggleSound,
      f: toggleFullscreen,
    };
    const onKeyDown = (event: KeyboardEvent) => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
      const action = keys[keyOf(event)];
      const released = WORKS_A_CONTROL.test(event.key) && releaseFocus(event.target);
      if (!released && !(action && isForPlayer(event))) return;
      event.preventDefault();
      // A held key would flood the room with commands.
      if (!event.repeat) action?.();
    };
    const listening = new AbortController();
    const { signal } = listening;
    document.addEventListener("pointerdown", notePress, { signal, capture: true });
    document.addEventListener("keydown", noteTab, { signal, capture: true });
    document.addEventListener("keydown", onKeyDown, { signal });
    return () => listening.abort();
  }, [gestures, toggleSound, toggleFullscreen]);
}
