import Hls, { type ErrorData, type HlsConfig } from "hls.js";
import type { Downloads } from "../film/downloads.ts";
import { loaderFor } from "../film/loader.ts";
import type { LiveWindow } from "../sync/timeline.ts";
import { offerSizes, offerSounds, SUBTITLES_MISSING } from "./choices.ts";
import { diagnose, problemOfStatus } from "./diagnose.ts";
import { ElementSource, playAddress } from "./element.ts";
import { usesGStreamer } from "./gstreamer.ts";
import { pictureOfSegment } from "./mpegts.ts";
import { inspect, reportMissingPart } from "./partial.ts";
import { type Problem, problemOfCodec } from "./problems.ts";
import type { Source, SourceContext } from "./source.ts";

/** Set by build.ts: an address relative to this script. */
declare const HLS_WORKER: string;

/** In seconds. Started just before a keyframe or the end, hls.js skips to the one or hangs at the other. */
const START_EARLY = 0.5;

export function openHls(url: string, context: SourceContext): Source {
  // Older iPhones have no Media Source Extensions, but play HLS themselves.
  if (!Hls.isSupported()) {
    playNatively(url, context);
    return new ElementSource(context);
  }
  const { video, player, signal } = context;
  const library = new AbortController();
  signal.addEventListener("abort", () => library.abort());
  const fail = async (error: ErrorData) => {
    if (isOfSubtitles(error)) {
      hls.subtitleTrack = -1;
      return hls.startLoad(video.currentTime);
    }
    const problem = await explain(url, error);
    if (library.signal.aborted) return;
    if (problem !== "cors" || !video.canPlayType("application/vnd.apple.mpegurl")) {
      return context.failed(problem);
    }
    library.abort();
    player.sounds.value = player.sizes.value = player.subtitles.value = [];
    context.restarting();
    playNatively(url, context);
  };
  const config = { liveDurationInfinity: true };
  const hls = attach(url, { ...context, signal: library.signal }, config, fail);
  hls.on(Hls.Events.ERROR, (_, error) => {
    if (isOfSubtitles(error)) player.notes.value = [SUBTITLES_MISSING];
  });
  offerChoices(hls, { ...context, signal: library.signal });
  watchParts(hls, url, context);
  return new ElementSource(context, () => (library.signal.aborted ? undefined : liveWindow(hls)));
}

/** hls.js drops a picture or sound that it cannot use silently, so then a segment is read. */
function watchParts(hls: Hls, url: string, context: SourceContext): void {
  hls.once(Hls.Events.BUFFER_CREATED, (_, { tracks }) => {
    if (tracks.audiovideo || (tracks.audio && tracks.video)) return;
    hls.once(Hls.Events.FRAG_BUFFERED, async (_, { frag }) => {
      const codec = tracks.video
        ? (await inspect(frag.url, context.signal))?.sounds[0]?.name
        : await pictureOfSegment(frag.url);
      if (codec)
        reportMissingPart(url, problemOfCodec(tracks.video ? "sound" : "picture", codec), context);
    });
  });
}

/** The browser's own player needs no CORS headers. */
function playNatively(url: string, context: SourceContext): void {
  const { video, player, signal, failed } = context;
  playAddress(url, context, () => void diagnose(url, "cors", "codec").then(failed));
  const list = () => {
    player.subtitles.value = [...video.textTracks]
      .filter(({ kind }) => kind === "subtitles" || kind === "captions")
      .map((track) => ({
        title: track.label,
        language: track.language,
        video,
        turn: (on) => {
          track.mode = on ? "showing" : "disabled";
        },
      }));
  };
  video.textTracks.addEventListener("addtrack", list, { signal });
}

function isOfSubtitles({ frag, context }: ErrorData): boolean {
  return frag?.type === "subtitle" || context?.type === "subtitleTrack";
}

/** Plays one rendition of a film that the server holds. */
export function playRendition(
  url: string,
  context: SourceContext,
  { position, downloads, broke }: { position: number; downloads: Downloads; broke(): void },
): void {
  const startPosition = usesGStreamer() ? 0 : Math.max(0, position - START_EARLY);
  attach(url, context, { loader: loaderFor(downloads), startPosition }, () => broke());
  // With a full buffer, hls.js would not notice that the decoder has failed.
  context.video.addEventListener("error", () => broke(), { signal: context.signal });
}

function attach(
  url: string,
  { video, signal }: SourceContext,
  config: Partial<HlsConfig>,
  onFailure: (error: ErrorData) => void,
): Hls {
  const hls = new Hls({
    workerPath: new URL(HLS_WORKER, import.meta.url).href,
    lowLatencyMode: false,
    backBufferLength: 90,
    ...config,
  });
  let recovered = false;
  hls.on(Hls.Events.ERROR, (_, error) => {
    if (!error.fatal) return;
    if (error.type === Hls.ErrorTypes.MEDIA_ERROR && hls.latestLevelDetails && !recovered) {
      recovered = true;
      hls.recoverMediaError();
    } else onFailure(error);
  });
  signal.addEventListener("abort", () => hls.destroy());
  hls.loadSource(url);
  hls.attachMedia(video);
  return hls;
}

function offerChoices(hls: Hls, { video, player, signal }: SourceContext): void {
  hls.on(Hls.Events.MANIFEST_PARSED, () =>
    offerSizes(player, hls.levels, (limit) => {
      hls.autoLevelCapping = limit ? hls.levels.indexOf(limit) : -1;
    }),
  );
  hls.on(Hls.Events.AUDIO_TRACKS_UPDATED, () => {
    const sounds = hls.audioTracks.map(({ lang, name }) => ({ language: lang, title: name }));
    const usual = hls.audioTracks.findIndex((each) => each.default);
    offerSounds(player, sounds, usual, (index) => {
      hls.audioTrack = index;
    });
  });
  hls.on(Hls.Events.SUBTITLE_TRACKS_UPDATED, () => {
    player.subtitles.value = hls.subtitleTracks.map((track, index) => ({
      title: track.name,
      language: track.lang,
      forced: track.forced,
      default: track.default,
      video,
      turn: (on) => {
        if (signal.aborted) return;
        if (on || hls.subtitleTrack === index) hls.subtitleTrack = on ? index : -1;
      },
    }));
  });
}

async function explain(manifest: string, error: ErrorData): Promise<Problem> {
  if (error.type !== Hls.ErrorTypes.NETWORK_ERROR) return "codec";
  const status = error.response?.code ?? 0;
  if (status >= 400) return problemOfStatus(status);
  const unreadable = /pars/i.test(error.details);
  return diagnose(error.frag?.url ?? manifest, "cors", unreadable ? "codec" : "unreachable");
}

function liveWindow(hls: Hls): LiveWindow | undefined {
  const details = hls.latestLevelDetails;
  const last = details?.fragments.at(-1);
  if (!details?.live || !last) return undefined;
  return {
    start: details.fragmentStart,
    end: details.edge,
    // The usual three segments, and one more for the time a playlist takes to list the newest.
    delay: 4 * details.targetduration,
    epoch: last.programDateTime ? last.programDateTime / 1000 - last.start : undefined,
  };
}
