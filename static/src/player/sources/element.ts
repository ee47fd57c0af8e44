// Everything but YouTube plays in the stage's <video>; HLS and DASH only feed it differently.
//
// A host without range requests serves a file only from its start, and the browser can then seek
// only to 0. There the player fast-forwards instead: muted, and slowing down near the target.
import type { LiveWindow } from "../sync/timeline.ts";
import { usesGStreamer } from "./gstreamer.ts";
import type { Source, SourceContext, Status } from "./source.ts";

/** Keeping the sound's pitch makes the position wobble, and above this speed by over a frame. */
const MAX_RATE_WITH_PITCH = 2;
/** In seconds: too small to change the frame, but enough to count as a different seek. */
const EPSILON = 0.00001;
/**
 * Chromium shows a frame at the screen's refresh that is nearest to its time. Firefox and WebKitGTK
 * wait for the first one after it, which at 60 Hz is this much later on average.
 */
const HALF_A_REFRESH_MS = 1000 / 60 / 2;

/** The speeds between which browsers play. */
const MIN_RATE = 0.25;
const MAX_RATE = 16;
/** In seconds. Longer than a hidden tab's time between ticks, so that it does not overshoot. */
const ARRIVE_IN = 0.3;
const ARRIVED_WITHIN = 0.01;
/** Going back means restarting from 0, which is not worth it for a smaller lead. */
const REWIND_BEYOND = 0.5;

export class ElementSource implements Source {
  readonly #video: HTMLVideoElement;
  readonly #blocked: () => void;
  readonly #interrupted: () => void;
  readonly liveWindow: () => LiveWindow | undefined;
  #starting = false;
  /** It was last seen playing, and nothing here has paused or reloaded it since. */
  #running = false;
  #muted = false;
  #opened = false;
  /** The targets of the seeks that were started since one last finished. */
  readonly #sought = new Set<number>();
  #forwardTo: number | undefined;

  constructor(context: SourceContext, liveWindow?: () => LiveWindow | undefined) {
    const { video, blocked, interrupted, signal } = context;
    video.addEventListener("emptied", () => (this.#running = false), { signal });
    this.#interrupted = interrupted;
    this.#video = video;
    this.#blocked = blocked;
    this.liveWindow = liveWindow ?? (() => undefined);
  }

  read(): Status | undefined {
    const video = this.#video;
    const opensAt =
      usesGStreamer() && !this.#opened ? video.HAVE_CURRENT_DATA : video.HAVE_METADATA;
    this.#opened = video.readyState >= opensAt;
    if (!this.#opened) return undefined;
    if (this.#running && wasInterrupted(video)) this.#interrupted();
    this.#running = !video.paused;
    this.#fastForward();
    const { currentTime: position, duration, paused } = video;
    const bufferedUntil = endOfRange(video.buffered, position);
    // After a seek in a file that it has all of, WebKitGTK plays on without ever saying that it can.
    const needed = bufferedUntil >= duration ? video.HAVE_CURRENT_DATA : video.HAVE_FUTURE_DATA;
    const starved = video.readyState < needed && !video.ended && !this.dormant;
    return {
      position: video.ended ? duration : position,
      duration,
      paused,
      busy: video.seeking || starved || this.#forwardTo !== undefined,
      steerable: true,
      keepsSpeed: usesGStreamer(),
      stutters: isWebKit(),
      pictureDelayMs: isFirefox(video) || usesGStreamer() ? HALF_A_REFRESH_MS : 0,
      bufferedUntil,
      picture: video.videoWidth > 0,
      seekable: this.#seekable,
    };
  }

  /** iOS fetches no picture until it is told to play, so waiting for one would be in vain. */
  protected get dormant(): boolean {
    const { paused, readyState, networkState, HAVE_METADATA, NETWORK_IDLE } = this.#video;
    const idle = paused && readyState === HAVE_METADATA && networkState === NETWORK_IDLE;
    return idle && isWebKit() && !usesGStreamer();
  }

  play(): void {
    if (this.#starting) return;
    this.#starting = true;
    this.#video
      .play()
      .catch((error: DOMException) => {
        if (error.name !== "NotAllowedError") return;
        this.#stopFastForward();
        this.#blocked();
      })
      .finally(() => {
        this.#starting = false;
      });
    this.#running = !this.#video.paused;
  }

  pause(): void {
    this.#running = false;
    if (this.#forwardTo === undefined) this.#video.pause();
  }

  seek(position: number): void {
    const video = this.#video;
    if (this.#seekable || video.duration === Infinity) {
      this.#jump(position);
      return;
    }
    if (mustRestart(video.currentTime, position)) this.#jump(0);
    this.#forwardTo = position;
    this.#fastForward();
  }

  setRate(rate: number, roomRate: number): void {
    if (this.#forwardTo !== undefined) return;
    const video = this.#video;
    const keepPitch = !this.#muted && roomRate <= MAX_RATE_WITH_PITCH;
    if (video.preservesPitch !== keepPitch) video.preservesPitch = keepPitch;
    if (video.playbackRate !== rate) video.playbackRate = rate;
  }

  setSound(volume: number, muted: boolean): void {
    this.#video.volume = volume;
    this.#muted = muted;
    this.#video.muted = muted || this.#forwardTo !== undefined;
  }

  /** Sent to A, to B and back to A before it has reached A, Chromium stays seeking for ever. */
  #jump(position: number): void {
    if (!this.#video.seeking) this.#sought.clear();
    let target = position;
    while (this.#sought.has(target))
      target += position < this.#video.duration / 2 ? EPSILON : -EPSILON;
    this.#sought.add(target);
    this.#video.currentTime = target;
  }

  #fastForward(): void {
    if (this.#forwardTo === undefined) return;
    const video = this.#video;
    const rate = video.ended ? undefined : fastForwardRate(video.currentTime, this.#forwardTo);
    if (rate === undefined) {
      this.#stopFastForward();
      return;
    }
    video.muted = true;
    video.preservesPitch = false;
    video.playbackRate = rate;
    if (video.paused) this.play();
  }

  #stopFastForward(): void {
    if (this.#forwardTo === undefined) return;
    this.#forwardTo = undefined;
    this.#running = false;
    this.#video.pause();
    this.#video.muted = this.#muted;
  }

  get #seekable(): boolean {
    const { seekable } = this.#video;
    return seekable.length > 0 && seekable.end(seekable.length - 1) > 0;
  }
}

/** Safari, every browser on iOS, and WebKitGTK. */
function isWebKit(): boolean {
  return navigator.vendor.startsWith("Apple");
}

/** Chromium also pauses a hidden video that has no sound, which interrupts nothing. */
function wasInterrupted(video: HTMLVideoElement): boolean {
  const soundless = "webkitAudioDecodedByteCount" in video && !video.webkitAudioDecodedByteCount;
  return video.paused && !video.ended && !video.error && !video.muted && !soundless;
}

function isFirefox(video: HTMLVideoElement): boolean {
  return "mozPaintedFrames" in video;
}

function endOfRange(ranges: TimeRanges, position: number): number {
  for (let index = 0; index < ranges.length; index++) {
    if (ranges.start(index) <= position && position <= ranges.end(index)) return ranges.end(index);
  }
  return position;
}

/** Plays an address that the browser understands by itself. */
export function playAddress(
  url: string,
  { video, signal }: SourceContext,
  onError: () => void,
): void {
  video.addEventListener("error", onError, { signal });
  signal.addEventListener("abort", () => {
    video.removeAttribute("src");
    video.load();
  });
  video.src = url;
}

function mustRestart(position: number, target: number): boolean {
  return position - target > Math.min(REWIND_BEYOND, target);
}

/** Undefined once the target is reached. */
function fastForwardRate(position: number, target: number): number | undefined {
  const left = target - position;
  if (left <= ARRIVED_WITHIN) return undefined;
  return Math.min(MAX_RATE, Math.max(MIN_RATE, left / ARRIVE_IN));
}
