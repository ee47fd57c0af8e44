// One shape for every track: uploaded by a member, inside the film or stream, or in a file beside it.
import { t } from "../language/text.ts";
import type { FilmTrack, SubtitleTrack } from "../net/protocol.ts";
import type { StreamSubtitles } from "../player/state.ts";
import { languageName } from "../player/tracks.ts";
import { describe } from "./names.ts";

export interface Track {
  /** No other item has a track with this id, unless it is the same upload. */
  id: string;
  label: string;
  origin: "upload" | "stream" | "file";
  /** Relative to the base of the page. */
  url: string;
  /** The seconds that one request covers. Without it, one gets the whole track. */
  window?: number;
  language?: string;
  forced: boolean;
  default?: boolean;
  /** Why it cannot be shown. */
  unsupported?: string;
  /** Set where a link's own player loads it, and `url` is only a name. */
  embedded?: StreamSubtitles;
}

const UNSUPPORTED = {
  text: undefined,
  pictures: t("Picture subtitles are not supported"),
  unknown: t("This format is not supported"),
};

export function uploadedTrack({ id, label, url }: SubtitleTrack): Track {
  const { language, forced } = describe(label);
  return { id, label, origin: "upload", url, language, forced };
}

export function embeddedTracks(listed: StreamSubtitles[], media: string): Track[] {
  const described = listed.map((each, index) => ({
    id: String(index),
    title: each.title ?? null,
    language: each.language || null,
    forced: each.forced ?? false,
    default: each.default ?? false,
    kind: each.unsupported ? ("unknown" as const) : ("text" as const),
    window: null,
  }));
  return filmTracks(described, media).map((track, index) => ({
    ...track,
    origin: "stream",
    embedded: listed[index],
  }));
}

/** `base` is the address of the list that they came from. */
export function filmTracks(listed: FilmTrack[], base: string): Track[] {
  const seen = new Map<string, number>();
  return listed.map((each) => {
    const track = filmTrack(each, `${base}/${each.id}`);
    const count = (seen.get(track.label) ?? 0) + 1;
    seen.set(track.label, count);
    return count > 1 ? { ...track, label: `${track.label} ${count}` } : track;
  });
}

function filmTrack(listed: FilmTrack, url: string): Track {
  const title = listed.title ?? "";
  const named = describe(title);
  const language = listed.language ?? named.language;
  const forced = listed.forced || named.forced;
  const notes = [forced && t("subtitles::forced"), named.sdh && t("subtitles::SDH")]
    .filter(Boolean)
    .join(", ");
  const name = languageName(language) ?? "";
  // A title such as "en.forced" says nothing more, and one such as "Signs" does.
  const parts = named.whole ? [name] : [title.includes(name) ? "" : name, title];
  const label = parts.filter(Boolean).join(" · ") || t("Subtitles");
  const noted = notes && (named.whole || (forced && !/forced/i.test(title)));
  return {
    id: url,
    label: noted ? `${label} (${notes})` : label,
    origin: listed.window ? "stream" : "file",
    url,
    window: listed.window ?? undefined,
    language,
    forced,
    default: listed.default,
    unsupported: UNSUPPORTED[listed.kind],
  };
}
