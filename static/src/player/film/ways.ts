// The ways in which a browser could play one of the server's films, and which to take. Pure.
import type { AudioTrack, FilmInfo } from "../../net/protocol.ts";
import { findSize, lines, type Size, type WantedSize } from "../tracks.ts";

export interface Way extends Size {
  id: string;
  url: string;
  kind: "file" | "copied" | "transcoded";
  bitRate: number;
  hdr: boolean;
}

export interface Abilities {
  playsFile(type: string): boolean;
  playsCodec(codec: string): boolean;
}

/** A link must be this much faster than a picture's average rate, since busy scenes take more. */
const HEADROOM = 1.5;

/** The best first. */
export function waysToPlay(film: FilmInfo, sound: AudioTrack | undefined, can: Abilities): Way[] {
  const { original, video } = film;
  const common = [`edition=${film.edition}`, ...(sound ? [`audio=${sound.stream}`] : [])];
  const master = (query: string[]) => `${film.hls}?${[...query, ...common].join("&")}`;
  const source = {
    width: video?.width ?? 0,
    height: video?.height ?? 0,
    hdr: video?.hdr ?? false,
    bitRate: (8 * film.size) / film.duration,
  };
  const ways: Way[] = [];
  if (original && can.playsFile(original.type) && isPlayedFromFile(film, sound)) {
    ways.push({ ...source, id: "file", url: original.url, kind: "file" });
  }
  if (!video) ways.push({ ...source, id: "sound", url: master([]), kind: "copied" });
  for (const { id, codec, width, height, hdr, transcoded, bit_rate } of film.renditions) {
    if (!can.playsCodec(codec)) continue;
    const kind = transcoded ? "transcoded" : "copied";
    ways.push({ id, url: master([`video=${id}`]), kind, width, height, hdr, bitRate: bit_rate });
  }
  return ways;
}

/** Some browsers play a file's first track and some its default one, so it must be both. */
function isPlayedFromFile({ audio }: FilmInfo, sound: AudioTrack | undefined): boolean {
  return !sound || (sound === audio[0] && audio.every((each) => each.stream >= sound.stream));
}

export function findWay(ways: Way[], wanted: WantedSize): Way | undefined {
  const [best] = ways;
  if (!best || typeof wanted !== "number" || lines(best) < wanted) return best;
  return findSize(ways.filter(isTranscoded), wanted) ?? best;
}

export function isTranscoded(way: Way): boolean {
  return way.kind === "transcoded";
}

/** Where to go from a way that stalls. `linkRate` is in bits a second, if the link is the cause. */
export function smallerWay(ways: Way[], current: Way, linkRate = Infinity): Way | undefined {
  const smaller = ways.filter((each) => isTranscoded(each) && each.bitRate < current.bitRate);
  return smaller.find((each) => each.bitRate * HEADROOM <= linkRate) ?? smaller.at(-1);
}
