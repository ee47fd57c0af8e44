// Each viewer's own track, delay, size and styling. They stay in this browser, and the room never hears.
import { remembered } from "../ui/remembered.ts";
import { pickTrack, type Wanted } from "./choice.ts";
import type { Track } from "./tracks.ts";

const MAX_OFFSETS = 100;

const wanted = remembered<Wanted>("subtitles", {});
const offsets = remembered<[track: string, seconds: number][]>("subtitle-offsets", []);
/** False for plain text in place of what the author of an ASS track drew. */
export const styled = remembered("subtitles-styled", true);
export const SIZES = [0.5, 0.75, 1, 1.25, 1.5, 1.75, 2];
/** What the usual size is multiplied by. */
export const size = remembered("subtitle-size", 1);

export function chosenTrack(tracks: readonly Track[]): Track | undefined {
  return pickTrack(tracks, wanted.value, navigator.languages);
}

export function chooseTrack(track: Track | undefined): void {
  wanted.value = track
    ? { id: track.id, label: track.label, language: track.language, forced: track.forced }
    : { off: true };
}

export function offsetOf({ url }: Track): number {
  return offsets.value.find(([track]) => track === url)?.[1] ?? 0;
}

export function setOffset({ url }: Track, seconds: number): void {
  const others = offsets.value.filter(([track]) => track !== url).slice(1 - MAX_OFFSETS);
  offsets.value = [...others, [url, Math.round(seconds * 1000) / 1000]];
}
