import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";

export const TYPING_PAUSE_MS = 250;

/** The text of a search, once it has stopped changing. An empty one counts at once. */
export function useSettled(text: string): string {
  const settled = useSignal(text);
  useEffect(() => {
    const timer = setTimeout(() => (settled.value = text), text ? TYPING_PAUSE_MS : 0);
    return () => clearTimeout(timer);
  }, [text]);
  return text && settled.value;
}
