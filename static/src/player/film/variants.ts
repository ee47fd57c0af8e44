// The variants of one of the server's films that a browser could play, and which to take. Pure.
import type { AudioTrack, FilmInfo } from "../../net/protocol.ts";
import { findSize, lines, type Size, type WantedSize } from "../tracks.ts";

export interface Variant extends Size {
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
export function playableVariants(
  film: FilmInfo,
  sound: AudioTrack | undefined,
  can: Abilities,
): Variant[] {
  const { original, video } = film;
  const common = [`edition=${film.edition}`, ...(sound ? [`audio=${sound.stream}`] : [])];
  const master = (query: string[]) => `${film.hls}?${[...query, ...common].join("&")}`;
  const source = {
    width: video?.width ?? 0,
    height: video?.height ?? 0,
    hdr: video?.hdr ?? false,
    bitRate: (8 * film.size) / film.duration,
  };
  const variants: Variant[] = [];
  if (original && can.playsFile(original.type) && isPlayedFromFile(film, sound)) {
    variants.push({ ...source, id: "file", url: original.url, kind: "file" });
  }
  if (!video) variants.push({ ...source, id: "sound", url: master([]), kind: "copied" });
  for (const { id, codec, width, height, hdr, transcoded, bit_rate } of film.renditions) {
    if (!can.playsCodec(codec)) continue;
    const kind = transcoded ? "transcoded" : "copied";
    variants.push({
      id,
      url: master([`video=${id}`]),
      kind,
      width,
      height,
      hdr,
      bitRate: bit_rate,
    });
  }
  return variants;
}

/** Some browsers play a file's first track and some its default one, so it must be both. */
function isPlayedFromFile({ audio }: FilmInfo, sound: AudioTrack | undefined): boolean {
  return !sound || (sound === audio[0] && audio.every((each) => each.stream >= sound.stream));
}

export function findVariant(variants: Variant[], wanted: WantedSize): Variant | undefined {
  const [best] = variants;
  if (!best || typeof wanted !== "number" || lines(best) < wanted) return best;
  return findSize(variants.filter(isTranscoded), wanted) ?? best;
}

export function isTranscoded(variant: Variant): boolean {
  return variant.kind === "transcoded";
}

/** Where to go from a variant that stalls. `linkRate` is in bits a second, if the link is the cause. */
export function smallerVariant(
  variants: Variant[],
  current: Variant,
  linkRate = Infinity,
): Variant | undefined {
  const smaller = variants.filter((each) => isTranscoded(each) && each.bitRate < current.bitRate);
  return smaller.find((each) => each.bitRate * HEADROOM <= linkRate) ?? smaller.at(-1);
}
