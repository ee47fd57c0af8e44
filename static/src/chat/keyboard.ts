// What keys mean in the chat.

import { isComposing } from "../ui/keyboard.ts";

const ACTION = ".message-action, button.quote";

export function hasScreenKeyboard(): boolean {
  return matchMedia("(pointer: coarse)").matches;
}

/** A keyboard on a screen has no Shift+Enter, so there Enter starts a line and the button sends. */
export function isSendKey(event: KeyboardEvent): boolean {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return false;
  return event.ctrlKey || event.metaKey || !hasScreenKeyboard();
}

/** 1 for the arrow that points along the page's lines, -1 for the other, and else 0. */
export function stepAlongRow({ key, currentTarget }: KeyboardEvent): number {
  const step = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
  return getComputedStyle(currentTarget as Element).direction === "rtl" ? -step : step;
}

export function stepDown({ key }: KeyboardEvent): number {
  return Number(key === "ArrowDown") - Number(key === "ArrowUp");
}

/** In the history, up and down go from row to row, and left and right among a row's buttons. */
export function moveAmongActions(event: KeyboardEvent): void {
  const row = (event.target as Element).closest(".message, .chat-note");
  const [down, along] = [stepDown(event), stepAlongRow(event)];
  if (!row || !(down || along)) return;
  event.preventDefault();
  const actionsIn = (part?: Element) => [...(part?.querySelectorAll<HTMLElement>(ACTION) ?? [])];
  if (along) {
    const actions = actionsIn(row);
    actions[actions.indexOf(event.target as HTMLElement) + along]?.focus();
    return;
  }
  const rows = [...(event.currentTarget as Element).querySelectorAll(".message, .chat-note")];
  const usable = rows.filter((each) => each === row || each.querySelector(ACTION));
  actionsIn(usable[usable.indexOf(row) + down])
    .at(-1)
    ?.focus();
}
