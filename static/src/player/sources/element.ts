// Everything but YouTube plays in the stage's <video>; HLS and DASH only feed it differently.
import type { LiveWindow } from "../sync/live.ts";
import { diagnoseElement } from "./diagnose.ts";
import type { Source, Status, Surroundings } from "./source.ts";

export class ElementSource implements Source {
  readonly #video: HTMLVideoElement;
  readonly #blocked: () => void;
  readonly liveWindow: () => LiveWindow | undefined;
  #starting = false;

  constructor({ video, blocked }: Surroundings, liveWindow?: () => LiveWindow | undefined) {
    this.#video = video;
    this.#blocked = blocked;
    this.liveWindow = liveWindow ?? (() => undefined);
  }

  read(): Status | undefined {
    const video = this.#video;
    if (video.readyState < video.HAVE_METADATA) return undefined;
    const { currentTime: position, duration, paused } = video;
    return {
      position: video.ended ? duration : position,
      duration,
      paused,
      busy: video.seeking || (video.readyState < video.HAVE_FUTURE_DATA && !video.ended),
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
      .catch((error: DOMException) => error.name === "NotAllowedError" && this.#blocked())
      .finally(() => {
        this.#starting = false;
      });
  }

  pause(): void {
    this.#video.pause();
  }

  seek(position: number): void {
    // From a host without range requests, any seek would land at 0.
    if (this.#seekable || position < 1) this.#video.currentTime = position;
  }

  setRate(rate: number): void {
    if (this.#video.playbackRate !== rate) this.#video.playbackRate = rate;
  }

  setSound(volume: number, muted: boolean): void {
    this.#video.volume = volume;
    this.#video.muted = muted;
    // Keeping the pitch makes the media clock wobble, by more at higher speeds.
    this.#video.preservesPitch = !muted;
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
