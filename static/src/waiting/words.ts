import type { Readiness } from "../net/protocol.ts";

const MOST_NAMES = 3;
const list = new Intl.ListFormat("en");

/** Whom the room waits for, as in "you, Ann, and 4 others". Empty if that is not known. */
export function nameTheLate(tally: Readiness | undefined, me: string | undefined): string {
  if (!tally) return "";
  const others = tally.late.filter(({ id }) => id !== me);
  // The marks keep a right-to-left name from reordering the sentence.
  const names = others.map(({ name }) => `\u2068${name}\u2069`);
  const shown = (others.length < tally.late.length ? ["you", ...names] : names).slice(
    0,
    MOST_NAMES,
  );
  const rest = tally.players - tally.ready - shown.length;
  return list.format(rest > 0 ? [...shown, rest === 1 ? "1 other" : `${rest} others`] : shown);
}
