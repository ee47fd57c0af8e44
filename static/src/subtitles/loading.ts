// Keeps a track's text loaded: all of a file, or a stream's windows around the position.

import { computed, effect, type ReadonlySignal, signal } from "@preact/signals";
import { t } from "../language/text.ts";
import { type ApiError, messageOf } from "../net/errors.ts";
import { fetchText } from "../net/http.ts";
import type { SubtitleText } from "../net/protocol.ts";
import { retry } from "../net/retry.ts";
import { type Cue, parseCues } from "./cues.ts";
import type { Track } from "./tracks.ts";

/**
 * Windows, counted from the one that holds the position. Each list is fetched in order, and apart
 * from the other, since in an upload either may have to wait. Those behind hold the long cues.
 */
const AHEAD = [0, 1, 2];
const BEHIND = [-1, -2, -3];

interface Part extends Omit<SubtitleText, "vtt"> {
  cues: Cue[];
}

export class TrackLoader {
  readonly #parts = signal(new Map<number, Part>());
  readonly #track: Track;
  readonly #time: ReadonlySignal<number>;
  readonly #warn: (message: string) => void;
  readonly #warned = new Set<string>();

  readonly #inOrder = computed(() =>
    [...this.#parts.value].sort(([a], [b]) => a - b).map(([, part]) => part),
  );
  readonly cues = computed(() => this.#inOrder.value.flatMap((part) => part.cues));
  /** The ASS script of what is loaded. Undefined for a track of plain text. */
  readonly script = computed(() => {
    const parts = this.#inOrder.value;
    const head = parts.find((part) => part.ass)?.ass;
    const events = parts.flatMap((part) => part.events).sort((a, b) => a.order - b.order);
    return head ? `${head}${events.map(({ line }) => `${line}\n`).join("")}` : undefined;
  });

  /** `time` is the viewer's position on the track. */
  constructor(track: Track, time: ReadonlySignal<number>, warn: (message: string) => void) {
    this.#track = track;
    this.#time = time;
    this.#warn = warn;
  }

  /** Returns a function that stops it. */
  start(): () => void {
    const stops = (this.#track.window ? [AHEAD, BEHIND] : [[0]]).map((steps) => {
      const next = computed(() => this.#around(steps).find((n) => !this.#parts.value.has(n)));
      return effect(() => {
        if (next.value === undefined) return;
        const unwanted = new AbortController();
        void this.#load(next.value, unwanted.signal);
        return () => unwanted.abort();
      });
    });
    return () => {
      for (const stop of stops) stop();
    };
  }

  #around(steps: number[]): number[] {
    const { window } = this.#track;
    const here = window ? Math.max(Math.floor(this.#time.value / window), 0) : 0;
    return steps.map((step) => here + step).filter((number) => number >= 0);
  }

  async #load(number: number, signal: AbortSignal): Promise<void> {
    const { url, origin, window } = this.#track;
    const address = origin === "upload" ? `${url}/text` : window ? `${url}?window=${number}` : url;
    // The player already says when a film is still arriving or being prepared.
    const onRetry = ({ reason }: ApiError) => {
      if (!reason.startsWith("film.not_")) {
        this.#warnOnce(t("The subtitles could not be loaded. Still trying."));
      }
    };
    let part: Part = { cues: [], ass: null, events: [] };
    try {
      const text = await retry(() => fetchText(address, signal), { signal, onRetry });
      const { vtt, ass, events }: SubtitleText = JSON.parse(text);
      part = { cues: parseCues(vtt), ass, events };
    } catch (failure) {
      if (!signal.aborted)
        this.#warnOnce(t("The subtitles cannot be shown. {why}", { why: messageOf(failure) }));
    }
    if (!signal.aborted) this.#parts.value = this.#stillNeeded().set(number, part);
  }

  /** So that memory, and the script that is read again for each window, do not grow with the film. */
  #stillNeeded(): Map<number, Part> {
    const near = this.#around([...BEHIND, ...AHEAD]);
    const time = this.#time.value;
    const running = (number: number, { cues, events }: Part) =>
      number < Math.min(...near) && [...cues, ...events].some(({ end }) => end > time);
    return new Map(
      [...this.#parts.value].filter(([n, part]) => near.includes(n) || running(n, part)),
    );
  }

  #warnOnce(message: string): void {
    if (!this.#warned.has(message)) this.#warn(message);
    this.#warned.add(message);
  }
}
