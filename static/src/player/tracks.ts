// Which sound and which picture size a viewer gets, from any source that has several. The choices
// are kept by language and by size, so that they carry over to the next item.

import { locale } from "../language/current.ts";
import { t } from "../language/text.ts";

export interface Sound {
  language?: string | null;
  title?: string | null;
  channels?: number;
}

export interface Size {
  width: number;
  height: number;
}

export type WantedSound = Pick<Sound, "language" | "title">;
/** A number is the most lines. */
export type WantedSize = "auto" | "original" | number;

const COMMENTARY = /comm?ent|komment|descri/i;
const LAYOUTS: Record<number, string> = { 1: t("mono"), 2: t("stereo"), 6: "5.1", 8: "7.1" };
const languages = new Intl.DisplayNames(locale, { type: "language", fallback: "none" });

/** The same for "fr", "fre" and "fra". */
export function languageName(tag: string | null | undefined): string | undefined {
  if (!tag || tag === "und") return undefined;
  try {
    return languages.of(tag) ?? tag;
  } catch {
    return tag;
  }
}

/** "Brazilian Portuguese" gives "Portuguese". */
function baseLanguage({ language }: Sound): string | undefined {
  return languageName(language?.split("-")[0]);
}

function isCommentary({ title }: Sound): boolean {
  return COMMENTARY.test(title ?? "");
}

/** What to remember of a choice. Nobody wants the commentary of every film. */
export function wantedSound(sound: Sound): WantedSound {
  return { language: sound.language, title: isCommentary(sound) ? null : sound.title };
}

/** Undefined if none is like the wanted one. */
export function findSound<Track extends Sound>(
  sounds: Track[],
  wanted: WantedSound,
): Track | undefined {
  const language = baseLanguage(wanted);
  const alike = sounds.filter((each) => baseLanguage(each) === language && !isCommentary(each));
  const titled = alike.find((each) => wanted.title && each.title === wanted.title);
  if (titled || !language) return titled;
  return alike.find((each) => each.language === wanted.language) ?? alike[0];
}

/** Each is different from the others. */
export function soundLabels(sounds: Sound[]): string[] {
  const names = sounds.map(({ language, title }, index) => {
    const name = languageName(language);
    if (name && title && !title.includes(name)) return `${name} · ${title}`;
    return title || name || t("Track {number}", { number: index + 1 });
  });
  const withLayouts = distinguish(names, (index) => LAYOUTS[sounds[index]?.channels ?? 0]);
  return distinguish(withLayouts, (index) => t("track {number}", { number: index + 1 }));
}

function distinguish(labels: string[], detail: (index: number) => string | undefined): string[] {
  return labels.map((label, index) => {
    const repeated = labels.indexOf(label) !== labels.lastIndexOf(label);
    return repeated && detail(index) ? `${label} · ${detail(index)}` : label;
  });
}

/** The number in "720p". A wide film is named for the screen that it fills. */
export function lines({ width, height }: Size): number {
  const [short, long] = [Math.min(width, height), Math.max(width, height)];
  return Math.round(Math.max(short, (long * 9) / 16));
}

/** The largest within the limit, or else the smallest. They are given largest first. */
export function findSize<Picture extends Size>(
  pictures: Picture[],
  limit: number,
): Picture | undefined {
  return pictures.find((each) => lines(each) <= limit) ?? pictures.at(-1);
}
