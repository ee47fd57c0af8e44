// Reads the WebVTT that the server writes: one timing line a cue, and only b, i and u as tags.
import { parsePosition } from "../ui/format.ts";

export interface Run {
  text: string;
  /** Those of "b", "i" and "u" that are on. */
  styles: string[];
}

export interface Cue {
  start: number;
  end: number;
  top: boolean;
  text: string;
}

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };
/** A line counted from the top, or a percentage in the top third. */
const AT_TOP = /^line:(\d|[0-2]?\d(\.\d+)?%)(,|$)/;
/** Styled files may draw a sign from hundreds of cues, which would fill the picture. */
const MAX_VISIBLE_CUES = 4;
const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

export function parseCues(vtt: string): Cue[] {
  return vtt
    .split("\n\n")
    .slice(1)
    .map((block) => {
      const [timing = "", ...lines] = block.trimEnd().split("\n");
      const [start = "", , end = "", ...settings] = timing.split(" ");
      const top = settings.some((setting) => AT_TOP.test(setting));
      return { start: parsePosition(start), end: parsePosition(end), top, text: lines.join("\n") };
    });
}

/** Of too many, the longest are kept: those are dialogue, and the rest pieces of signs and songs. */
export function cuesAt(cues: readonly Cue[], time: number): Cue[] {
  const showing = cues.filter(({ start, end }) => start <= time && time < end);
  const longest = showing.toSorted((a, b) => b.text.length - a.text.length);
  const kept = new Set(longest.slice(0, MAX_VISIBLE_CUES));
  return showing.filter((cue) => kept.has(cue));
}

/** The part of the cues, from 0 to 1, that have one of these letters. */
export function shareWith(cues: readonly Cue[], letter: RegExp): number {
  return cues.filter(({ text }) => letter.test(text)).length / (cues.length || 1);
}

export function isRightToLeft(cues: readonly Cue[]): boolean {
  return shareWith(cues, RIGHT_TO_LEFT) >= 0.5;
}

export function beginsRightToLeft(text: string): boolean {
  return RIGHT_TO_LEFT.test(/\p{L}/u.exec(text)?.[0] ?? "");
}

/** A browser would go by the first letter, which may be that of a foreign name. */
export function directionOf({ text }: Cue, trackIsRightToLeft: boolean): "rtl" | "auto" {
  return trackIsRightToLeft && RIGHT_TO_LEFT.test(text) ? "rtl" : "auto";
}

export function runsOf({ text }: Cue): Run[] {
  const on = new Set<string>();
  return text.split(/<(\/?[biu])>/).flatMap((part, place) => {
    if (place % 2 === 0) {
      const plain = part.replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);
      return plain ? { text: plain, styles: [...on] } : [];
    }
    if (part.startsWith("/")) on.delete(part.slice(1));
    else on.add(part);
    return [];
  });
}
