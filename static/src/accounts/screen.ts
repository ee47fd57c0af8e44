import { signal } from "@preact/signals";

export type Screen =
  | "menu"
  | "sign-in"
  | "sign-up"
  | "rename"
  | "password"
  | "sign-out-everywhere"
  | "delete"
  | "administration";

/** The account dialog that is open. It outlives the page under it, which signing in replaces. */
export const screen = signal<Screen | undefined>(undefined);

export function show(wanted: Screen | undefined): () => void {
  return () => {
    screen.value = wanted;
  };
}

export const close = show(undefined);
