// The emoji that the picker offers, and the search among them.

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

export async function loadEmoji(): Promise<Emoji[]> {
  const data = await import("emojibase-data/en/data.json");
  return offered(data.default);
}

export function offered(all: readonly Emoji[]): Emoji[] {
  return all
    .filter(({ group = COMPONENTS, version }) => group !== COMPONENTS && version <= MAX_VERSION)
    .sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[^\s:,_]+/g) ?? [];
}

/** Each word of the search must begin a word of the name or a tag. The closest names come first. */
export function searchEmoji(all: readonly Emoji[], search: string): Emoji[] {
  const wanted = wordsOf(search);
  const fit = ({ label, tags = [] }: Emoji) => {
    const name = wordsOf(label);
    const words = [...name, ...tags];
    if (!wanted.every((word) => words.some((each) => each.startsWith(word)))) return 0;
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
