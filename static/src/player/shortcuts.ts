import { useEffect } from "preact/hooks";
import type { Transport } from "./transport.ts";

export interface Actions {
  transport: Transport;
  toggleSound(): void;
  toggleFullscreen(): void;
}

/** Keys are the player's while focus is in it or nowhere, unless the focused control needs them. */
function isForPlayer({ target, key }: KeyboardEvent): boolean {
  if (target === document.body) return true;
  if (!(target instanceof Element) || !target.closest(".player")) return false;
  if (target.closest("dialog, select, textarea, input:not([type=range])")) return false;
  if (key === " ") return !target.closest("button, a, summary");
  return !key.startsWith("Arrow") || !target.matches("input:not(.seek)");
}

/** Keyboard shortcuts, and the play and pause keys of keyboards, headsets and lock screens. */
export function useShortcuts({ transport, toggleSound, toggleFullscreen }: Actions): void {
  useEffect(() => {
    const keys: Record<string, () => void> = {
      " ": () => transport.toggle(),
      k: () => transport.toggle(),
      ArrowLeft: () => transport.skip(-5),
      ArrowRight: () => transport.skip(5),
      j: () => transport.skip(-30),
      l: () => transport.skip(30),
      m: toggleSound,
      f: toggleFullscreen,
    };
    const onKeyDown = (event: KeyboardEvent) => {
      const action = keys[event.key];
      const modified = event.ctrlKey || event.metaKey || event.altKey;
      if (!action || modified || event.defaultPrevented || !isForPlayer(event)) return;
      event.preventDefault();
      // A held key would flood the room with commands.
      if (!event.repeat) action();
    };
    const session: MediaSession | undefined = navigator.mediaSession;
    document.addEventListener("keydown", onKeyDown);
    session?.setActionHandler("play", () => transport.play());
    session?.setActionHandler("pause", () => transport.pause());
    return () => {
      document.removeEventListener("keydown", onKeyDown);
      session?.setActionHandler("play", null);
      session?.setActionHandler("pause", null);
    };
  }, [transport, toggleSound, toggleFullscreen]);
}
