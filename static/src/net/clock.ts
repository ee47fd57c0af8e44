// The cluster's clock, estimated from probes, which are also the socket's heartbeat.
//
// The server read its clock somewhere between a probe's departure and its return, so each probe
// bounds the offset on both sides. The tightest lower bound comes from the quickest reply and the
// tightest upper bound from the quickest request, which need not be the same probe. Their midpoint
// is wrong only by half the difference between the two directions' least delays.
import { signal } from "@preact/signals";
import { ApiError } from "./errors.ts";

/** All in milliseconds; `sent` and `received` on the local clock, `server` on the cluster's. */
export interface Probe {
  sent: number;
  server: number;
  received: number;
}

/** Clocks drift apart, so an old probe's bounds loosen at this rate. */
const DRIFT = 50e-6;
/** The server's reading is rounded to a millisecond. */
const ROUNDING = 1;

/** `probes` is oldest first, and not empty. Add the result to local time to get cluster time. */
export function estimateOffset(probes: readonly Probe[]): number {
  const latest = probes.at(-1)?.received ?? 0;
  let low = -Infinity;
  let high = Infinity;
  for (const { sent, server, received } of probes.toReversed()) {
    const slack = ROUNDING + (latest - received) * DRIFT;
    const [from, to] = [server - received - slack, server - sent + slack];
    // A contradiction means that a clock jumped, as after sleep. Older probes describe the past.
    if (from > high || to < low) break;
    low = Math.max(low, from);
    high = Math.min(high, to);
  }
  return (low + high) / 2;
}

const MAX_PROBES = 40;
const EARLY_PROBES = 30;
const MAX_BREAK_MS = 100_000;
/** While the link is seen to work, one probe in this many is enough to track drift. */
const SPARSE = 3;
const MAX_SILENCE_MS = 10_000;
const SLEEP_THRESHOLD_MS = 1_000;

/** Fast at first for a quick estimate, then slower to refine it, then rarely to track drift. */
function pauseAfter(probesSent: number): number {
  if (probesSent < 10) return 50;
  return probesSent < EARLY_PROBES ? 1_000 : 10_000;
}

/** The probes that still count. Kept over a short break, they save 30 probes for each page. */
export function recentProbes(probes: readonly Probe[], now: number): number {
  return now - (probes.at(-1)?.received ?? 0) < MAX_BREAK_MS ? probes.length : 0;
}

/** Whether the probe with this number must be sent, when nothing has arrived for `quietMs`. */
export function isNeeded(count: number, quietMs: number): boolean {
  return count <= EARLY_PROBES || count % SPARSE === 0 || quietMs > MAX_SILENCE_MS / 2;
}

/** Jumps after the device has slept, since most systems stop the monotonic clock in sleep. */
function wallOffset(): number {
  return Date.now() - performance.now();
}

export class Clock {
  /** The last probe's round trip, in milliseconds. */
  readonly roundTrip = signal<number | undefined>(undefined);
  readonly #ask: () => Promise<{ now: number }>;
  readonly #onSilence: () => void;
  #probes: Probe[] = [];
  #offset = wallOffset();
  #wallOffset = wallOffset();
  #timer: number | undefined;
  #heardAt = 0;
  /** Identifies the current run of probes, so that a superseded run stops. */
  #run: object | undefined;

  constructor(ask: () => Promise<{ now: number }>, onSilence: () => void) {
    this.#ask = ask;
    this.#onSilence = onSilence;
  }

  /** Cluster time in Unix milliseconds. Until `trusted`, this device's own guess. */
  now(): number {
    this.#noticeSleep();
    return performance.now() + this.#offset;
  }

  get trusted(): boolean {
    this.#noticeSleep();
    return this.#probes.length > 0;
  }

  start(): void {
    this.#run = {};
    void this.#probe(this.#run, 1 + recentProbes(this.#probes, performance.now()));
  }

  stop(): void {
    this.#run = undefined;
    clearTimeout(this.#timer);
  }

  /** Call for each frame that arrives. */
  heard(): void {
    this.#heardAt = performance.now();
  }

  #noticeSleep(): void {
    const slept = wallOffset() - this.#wallOffset;
    this.#wallOffset += slept;
    if (Math.abs(slept) < SLEEP_THRESHOLD_MS) return;
    this.#probes = [];
    if (this.#run) this.start();
  }

  async #probe(run: object, count: number): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(this.#onSilence, MAX_SILENCE_MS);
    const sent = performance.now();
    const reply = await this.#ask().catch((error) => {
      if (!(error instanceof ApiError)) throw error;
    });
    const received = performance.now();
    if (run !== this.#run) return;
    if (reply) {
      this.#probes = [...this.#probes.slice(1 - MAX_PROBES), { sent, server: reply.now, received }];
      this.#offset = estimateOffset(this.#probes);
      this.roundTrip.value = received - sent;
    }
    this.#schedule(run, count + 1);
  }

  #schedule(run: object, count: number): void {
    const next = () => {
      if (isNeeded(count, performance.now() - this.#heardAt)) void this.#probe(run, count);
      else this.#schedule(run, count + 1);
    };
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(next, pauseAfter(count - 1));
  }
}
