// A spoiler is text between two pairs of bars: ||like this||.
import { t } from "../language/text.ts";

export interface Part {
  text: string;
  spoiler: boolean;
}

/** A text box's content, and what is selected in it. */
export interface Selected {
  text: string;
  start: number;
  end: number;
}

const MARK = "||";
const SPOILER = /\|\|(.+?)\|\|(?!\|)/s;

export function partsOf(text: string): Part[] {
  return text
    .split(SPOILER)
    .map((text, place) => ({ text, spoiler: place % 2 === 1 }))
    .filter((part) => part.text);
}

/** For wherever a spoiler cannot be revealed. Not even its length shows. */
export function withoutSpoilers(text: string): string {
  return partsOf(text)
    .map((part) => (part.spoiler ? t("[spoiler]") : part.text))
    .join("");
}

/** Makes a spoiler of the selection, or of everything if nothing is selected, or undoes that. */
export function toggleSpoiler({ text, start, end }: Selected): Selected {
  const [from, to] = start === end ? [0, text.length] : [start, end];
  const [before, chosen, after] = [text.slice(0, from), text.slice(from, to), text.slice(to)];
  // Marks within the new spoiler would end it early.
  const bare = chosen.replaceAll(MARK, "");
  const marked = chosen === MARK + bare + MARK;
  if (marked) return { text: before + bare + after, start: from, end: from + bare.length };
  const wrapped = MARK + bare + MARK;
  const caret = from + (bare ? wrapped.length : MARK.length);
  return { text: before + wrapped + after, start: caret, end: caret };
}
