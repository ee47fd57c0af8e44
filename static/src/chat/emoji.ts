// The emoji that the picker offers, and the search among them.
import { language } from "../language/current.ts";

export interface Emoji {
  emoji: string;
  label: string;
  tags?: string[];
  group?: number;
  order?: number;
  version: number;
}

/** Many devices draw an empty box for a newer one. */
const MAX_VERSION = 15;
/** Skin tones and hair, which are not used alone. */
const COMPONENTS = 2;
/** Chinese puts no space between words, so one may begin anywhere. */
const UNSPACED = /\p{sc=Han}/u;

/** Each is a file of its own in the build. Emojibase has no Arabic. */
function importNames(): Promise<{ default: Emoji[] }> {
  if (language === "es") return import("emojibase-data/es/data.json");
  if (language === "zh-Hans") return import("emojibase-data/zh/data.json");
  return import("emojibase-data/en/data.json");
}

export async function loadEmoji(): Promise<Emoji[]> {
  return offered((await importNames()).default);
}

export function offered(all: readonly Emoji[]): Emoji[] {
  return all
    .filter(({ group = COMPONENTS, version }) => group !== COMPONENTS && version <= MAX_VERSION)
    .sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
}

/** Without capitals and accents, which people leave out of a search. */
function folded(text: string): string {
  return text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "");
}

function wordsOf(text: string): string[] {
  return folded(text).match(/[^\s:,_]+/g) ?? [];
}

function begins(word: string, start: string): boolean {
  return UNSPACED.test(start) ? word.includes(start) : word.startsWith(start);
}

/** Each word of the search must begin a word of the name or a tag. The closest names come first. */
export function searchEmoji(all: readonly Emoji[], search: string): Emoji[] {
  const wanted = wordsOf(search);
  const fit = ({ label, tags = [] }: Emoji) => {
    const name = wordsOf(label);
    const words = [...name, ...tags.map(folded)];
    if (!wanted.every((word) => words.some((each) => begins(each, word)))) return 0;
    const inName = wanted.filter((word) => name.includes(word)).length;
    const whole = wanted.filter((word) => words.includes(word)).length;
    return 1 + whole + inName / name.length;
  };
  return all
    .map((emoji) => ({ emoji, fit: fit(emoji) }))
    .filter(({ fit }) => fit > 0)
    .sort((a, b) => b.fit - a.fit)
    .map(({ emoji }) => emoji);
}
