// What may be wrong with a linked file that the page cannot read, as on a host without CORS. The
// element shows only what it found, so a part that it cannot decode looks like one that is not there.
import { t } from "../../language/text.ts";

export const MISSING_PART_WARNINGS = {
  picture: t(
    "This browser finds no picture here. If there should be one, upload the file, and the server converts it.",
  ),
  sound: t(
    "This browser finds no sound here. If there should be some, upload the file, and the server converts it.",
  ),
  length: t(
    "This file gives no length, so you may not all see the same moment. Unless it is live, upload it.",
  ),
};

export type Part = keyof typeof MISSING_PART_WARNINGS;

/** What the element has found. */
export interface Found {
  picture: boolean;
  sound: boolean;
  length: boolean;
}

const FILM_NAME = /\.(mkv|mp4|m4v|mov|avi|webm)([?#]|$)/i;
const SOUND_NAME = /\.(mp3|m4a|m4b|aac|flac|ogg|oga|opus|wav|aiff?|mka|weba)([?#]|$)/i;

export function isNamedAsFilm(url: string): boolean {
  return FILM_NAME.test(url);
}

/** Endless sound under any other name than a film's is taken for radio, which lacks nothing. */
export function isRadio(url: string, { picture, length }: Found): boolean {
  return !picture && !length && !isNamedAsFilm(url);
}

export function findMissingParts(url: string, found: Found): Part[] {
  if (isRadio(url, found)) return [];
  const expected: Part[] = SOUND_NAME.test(url) ? ["sound"] : ["picture", "sound"];
  return [...expected, "length" as const].filter((part) => !found[part]);
}
