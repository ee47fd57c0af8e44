import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { TAKES_KEYS } from "../ui/keyboard.ts";
import { hasScreenKeyboard } from "./keyboard.ts";

/**
 * For a chat that lies over the player, where a stray letter would move the whole room. It takes
 * the focus when it opens, every key while it has the focus, and letters wherever the focus is.
 */
export function useCaptureKeys(panel: RefObject<HTMLElement | null>): void {
  useLayoutEffect(() => {
    const chat = panel.current;
    if (!chat) return;
    const log = chat.querySelector<HTMLElement>(".chat-log");
    const box = () => chat.querySelector("textarea") ?? log;
    // A keyboard on the screen would cover the film for someone who only wants to read.
    (hasScreenKeyboard() ? log : box())?.focus();

    const redirect = (event: KeyboardEvent) => {
      const letter = /^\S$|^Dead$|^Process$/u.test(event.key) && !event.ctrlKey && !event.metaKey;
      if (!letter || (event.target as Element).closest(TAKES_KEYS)) return;
      event.stopPropagation();
      box()?.focus();
    };
    const keep = (event: Event) => event.stopPropagation();
    addEventListener("keydown", redirect, true);
    chat.addEventListener("keydown", keep);
    return () => removeEventListener("keydown", redirect, true);
  }, []);
}
