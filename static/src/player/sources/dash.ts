import { type MediaInfo, MediaPlayer, type MediaPlayerClass } from "dashjs";
import type { LiveWindow } from "../sync/timeline.ts";
import { offerSizes, offerSounds, SUBTITLES_MISSING } from "./choices.ts";
import { diagnose } from "./diagnose.ts";
import { ElementSource } from "./element.ts";
import { reportMissingPart } from "./partial.ts";
import { codecName, problemOfCodec } from "./problems.ts";
import type { Source, SourceContext } from "./source.ts";

const DIRECT_TIME = "urn:mpeg:dash:utc:direct:2014";
/** Time for dash.js to read subtitles that have just arrived. */
const PARSE_MS = 200;
const PARTS = [
  ["video", "picture"],
  ["audio", "sound"],
] as const;

export function openDash(url: string, context: SourceContext): Source {
  const { video, signal, now, failed, player } = context;
  const dash = MediaPlayer().create();
  dash.updateSettings({
    debug: { logLevel: 0 },
    streaming: {
      // Speed is the room's to set.
      liveCatchup: { enabled: false },
      applyServiceDescription: false,
      text: { defaultEnabled: false },
      // The viewer's preferences are kept for all sources alike.
      lastMediaSettingsCachingInfo: { enabled: false },
      retryAttempts: { MPD: 1 },
      // By default it would ask a third party for the time, and repeat a fixed answer for ever.
      utcSynchronization: {
        defaultTimingSource: { scheme: DIRECT_TIME, value: new Date(now()).toISOString() },
        enableBackgroundSyncAfterSegmentDownloadError: false,
        backgroundAttempts: 0,
      },
    },
  });
  dash.on(MediaPlayer.events.ERROR, ({ error }) => {
    const { data, code } = error as {
      data?: { request?: { url?: string; mediaType?: string } };
      code?: number;
    };
    if (
      data?.request?.mediaType === "text" ||
      code === MediaPlayer.errors.TIMED_TEXT_ERROR_ID_PARSE_CODE
    ) {
      player.notes.value = [SUBTITLES_MISSING];
      return;
    }
    const missing = data?.request?.url;
    void diagnose(missing ?? url, "cors", missing ? "unreachable" : "codec").then(failed);
  });
  watchCodecs(dash, url, context);
  dash.on(MediaPlayer.events.STREAM_INITIALIZED, () => offerChoices(dash, context));
  dash.on(MediaPlayer.events.FRAGMENT_LOADING_COMPLETED, ({ request }) => {
    if (request?.mediaType === "text")
      setTimeout(() => signal.aborted || refreshCues(video), PARSE_MS);
  });
  signal.addEventListener("abort", () => dash.destroy());
  dash.initialize(video, url, false);
  return new ElementSource(context, () => liveWindow(dash, video));
}

/** dash.js leaves out what the browser cannot decode, and plays the rest. */
function watchCodecs(dash: MediaPlayerClass, url: string, context: SourceContext): void {
  let period: Element | null = null;
  dash.on("originalManifestLoaded", (event) => {
    const { originalManifest } = event as unknown as { originalManifest: string };
    period = new DOMParser().parseFromString(originalManifest, "text/xml").querySelector("Period");
  });
  dash.on(MediaPlayer.events.STREAM_INITIALIZED, () => {
    for (const [type, part] of PARTS) {
      const listed = period?.querySelector(`[mimeType^="${type}/"]`);
      if (!listed || dash.getTracksFor(type).length > 0) continue;
      const id = (listed.closest("[codecs]") ?? listed.querySelector("[codecs]"))?.getAttribute(
        "codecs",
      );
      return reportMissingPart(url, problemOfCodec(part, codecName(id ?? "")), context);
    }
  });
}

function offerChoices(dash: MediaPlayerClass, { video, player, signal }: SourceContext): void {
  const describe = ({ lang, labels }: MediaInfo) => ({
    language: lang ?? undefined,
    title: labels[0]?.text,
  });
  const sounds = dash.getTracksFor("audio");
  const usual = sounds.findIndex(({ index }) => index === dash.getCurrentTrackFor("audio")?.index);
  offerSounds(player, sounds.map(describe), usual, (index) =>
    dash.setCurrentTrack(sounds[index] as MediaInfo),
  );

  const pictures = dash.getRepresentationsByType("video");
  offerSizes(
    player,
    pictures.toSorted((a, b) => a.bandwidth - b.bandwidth),
    (limit) => {
      const kilobits = limit ? Math.ceil(limit.bandwidth / 1000) : -1;
      dash.updateSettings({ streaming: { abr: { maxBitrate: { video: kilobits } } } });
      if (limit) dash.setRepresentationForTypeById("video", limit.id, true);
    },
  );

  player.subtitles.value = dash.getTracksFor("text").map((track, index) => ({
    ...describe(track),
    forced: track.roles?.some(({ value }) => value === "forced-subtitle"),
    // dash.js gives TTML only as styled elements, not as text.
    unsupported: /ttml|stpp/.test(`${track.mimeType} ${track.codec}`),
    video,
    turn: (on) => {
      if (signal.aborted) return;
      if (on || dash.getCurrentTextTrackIndex() === index) dash.setTextTrack(on ? index : -1);
      if (on) refreshCues(video);
    },
  }));
}

/** dash.js passes cues to the element after a seek, and otherwise only every 10 s of playing. */
function refreshCues(video: HTMLVideoElement): void {
  if (!video.seeking) video.dispatchEvent(new Event("seeked"));
}

function liveWindow(dash: MediaPlayerClass, video: HTMLVideoElement): LiveWindow | undefined {
  if (!dash.isDynamic() || video.seekable.length === 0) return undefined;
  return {
    start: video.seekable.start(0),
    end: video.seekable.end(video.seekable.length - 1),
    delay: dash.getTargetLiveDelay(),
    epoch: dash.getDashAdapter().getAvailabilityStartTime() / 1000,
  };
}
