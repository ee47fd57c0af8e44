import { type Signal, signal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { explain } from "../language/refusals.ts";
import { messageOf } from "../net/errors.ts";
import { api, apiUrl } from "../net/http.ts";
import type { Item } from "../net/protocol.ts";
import { retry } from "../net/retry.ts";
import { sourceKind } from "../player/sources/kind.ts";
import { usePlayer } from "../player/state.ts";
import { useRoom } from "../room/store.ts";
import { embeddedTracks, filmTracks, type Track, uploadedTrack } from "./tracks.ts";

const LIST = "GET /api/rooms/{room}/media/{media}/film/subtitles";

interface Listing {
  tracks: Track[];
  fonts: string[];
  fontProblems: string[];
  loading?: boolean;
  error?: string;
}

const NOTHING: Listing = { tracks: [], fonts: [], fontProblems: [] };

/** The menu and the picture share one request, which lasts while either wants it. */
const shared = new Map<string, { listing: Signal<Listing>; users: number; stop(): void }>();

/** All of an item's tracks, and the fonts of its film. */
export function useTracks(item: Item | null | undefined): Listing {
  const room = useRoom().id;
  const media = item && sourceKind(item.url) === "film" ? item.id : undefined;
  const entry = useMemo(() => {
    if (!media) return undefined;
    const entry = shared.get(media) ?? { ...list(room, media), users: 0 };
    shared.set(media, entry);
    entry.users++;
    return entry;
  }, [room, media]);
  useEffect(
    () => () => {
      if (!entry || !media || --entry.users > 0) return;
      entry.stop();
      shared.delete(media);
    },
    [entry],
  );
  const film = entry?.listing.value ?? NOTHING;
  const embedded = embeddedTracks(usePlayer().subtitles.value, item?.id ?? "");
  return {
    ...film,
    tracks: [...(item?.subtitles ?? []).map(uploadedTrack), ...film.tracks, ...embedded],
  };
}

function list(room: string, media: string) {
  const listing = signal<Listing>({ ...NOTHING, loading: true });
  const unwanted = new AbortController();
  retry(() => api(LIST, { room, media }), { signal: unwanted.signal }).then(
    ({ tracks, fonts, font_warnings }) => {
      const base = apiUrl(LIST, { room, media }).pathname;
      listing.value = {
        tracks: filmTracks(tracks, base),
        fonts,
        fontProblems: font_warnings.map(explain),
      };
    },
    (failure) => {
      listing.value = { ...NOTHING, error: messageOf(failure) };
    },
  );
  return { listing, stop: () => unwanted.abort() };
}
