// Everything but YouTube plays in the stage's <video>; HLS and DASH only feed it differently.
import type { LiveWindow } from "../sync/live.ts";
import { diagnoseElement } from "./diagnose.ts";
import type { Source, Status, Surroundings } from "./source.ts";
import { mustStartOver, windingRate } from "./winding.ts";

/** Keeping the sound's pitch makes the position wobble, and above this speed by over a frame. */
const PITCH_KEPT_UP_TO = 2;
/** In seconds: no other frame, yet another seek. */
const HAIR = 0.00001;

export class ElementSource implements Source {
  readonly #video: HTMLVideoElement;
  readonly #blocked: () => void;
  readonly liveWindow: () => LiveWindow | undefined;
  #starting = false;
  #muted = false;
  /** Where the element has been sent since it last stood anywhere. */
  readonly #sought = new Set<number>();
  #windingTo: number | undefined;

  constructor({ video, blocked }: Surroundings, liveWindow?: () => LiveWindow | undefined) {
    this.#video = video;
    this.#blocked = blocked;
    this.liveWindow = liveWindow ?? (() => undefined);
  }

  read(): Status | undefined {
    const video = this.#video;
    if (video.readyState < video.HAVE_METADATA) return undefined;
    this.#wind();
    const { currentTime: position, duration, paused } = video;
    const starved = video.readyState < video.HAVE_FUTURE_DATA && !video.ended;
    return {
      position: video.ended ? duration : position,
      duration,
      paused,
      busy: video.seeking || starved || this.#windingTo !== undefined,
      steerable: true,
      bufferedUntil: endOfRange(video.buffered, position),
      picture: video.videoWidth > 0,
      seekable: this.#seekable,
    };
  }

  play(): void {
    if (this.#starting) return;
    this.#starting = true;
    this.#video
      .play()
      .catch((error: DOMException) => {
        if (error.name !== "NotAllowedError") return;
        this.#stopWinding();
        this.#blocked();
      })
      .finally(() => {
        this.#starting = false;
      });
  }

  pause(): void {
    if (this.#windingTo === undefined) this.#video.pause();
  }

  seek(position: number): void {
    const video = this.#video;
    if (this.#seekable || video.duration === Infinity) {
      this.#jump(position);
      return;
    }
    if (mustStartOver(video.currentTime, position)) this.#jump(0);
    this.#windingTo = position;
    this.#wind();
  }

  setRate(rate: number, roomRate: number): void {
    if (this.#windingTo !== undefined) return;
    const video = this.#video;
    const keepPitch = !this.#muted && roomRate <= PITCH_KEPT_UP_TO;
    if (video.preservesPitch !== keepPitch) video.preservesPitch = keepPitch;
    if (video.playbackRate !== rate) video.playbackRate = rate;
  }

  setSound(volume: number, muted: boolean): void {
    this.#video.volume = volume;
    this.#muted = muted;
    this.#video.muted = muted || this.#windingTo !== undefined;
  }

  /** Sent to A, to B and back to A before it has reached A, Chromium stays seeking for ever. */
  #jump(position: number): void {
    if (!this.#video.seeking) this.#sought.clear();
    let target = position;
    while (this.#sought.has(target)) target += position < this.#video.duration / 2 ? HAIR : -HAIR;
    this.#sought.add(target);
    this.#video.currentTime = target;
  }

  #wind(): void {
    if (this.#windingTo === undefined) return;
    const video = this.#video;
    const rate = video.ended ? undefined : windingRate(video.currentTime, this.#windingTo);
    if (rate === undefined) {
      this.#stopWinding();
      return;
    }
    video.muted = true;
    video.preservesPitch = false;
    video.playbackRate = rate;
    if (video.paused) this.play();
  }

  #stopWinding(): void {
    if (this.#windingTo === undefined) return;
    this.#windingTo = undefined;
    this.#video.pause();
    this.#video.muted = this.#muted;
  }

  get #seekable(): boolean {
    const { seekable } = this.#video;
    return seekable.length > 0 && seekable.end(seekable.length - 1) > 0;
  }
}

function endOfRange(ranges: TimeRanges, position: number): number {
  for (let index = 0; index < ranges.length; index++) {
    if (ranges.start(index) <= position && position <= ranges.end(index)) return ranges.end(index);
  }
  return position;
}

/** Plays an address that the browser understands by itself. */
export function openFile(url: string, surroundings: Surroundings): Source {
  const { video, signal, failed } = surroundings;
  video.addEventListener("error", () => diagnoseElement(url, video.error).then(failed), { signal });
  signal.addEventListener("abort", () => {
    video.removeAttribute("src");
    video.load();
  });
  video.src = url;
  return new ElementSource(surroundings);
}
