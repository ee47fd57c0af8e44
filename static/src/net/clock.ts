// The cluster's clock, kept by probing. The probes double as the socket's heartbeat.
import { signal } from "@preact/signals";
import { ApiError } from "./errors.ts";
import { estimateOffset, type Probe } from "./offset.ts";

const KEPT_PROBES = 40;
const SILENCE_LIMIT_MS = 10_000;
const SLEEP_THRESHOLD_MS = 1_000;

/** A burst to be right at once, a while at a walk to be precise, then just enough to stay so. */
function pauseAfter(probesSent: number): number {
  if (probesSent < 10) return 50;
  return probesSent < 30 ? 1_000 : 10_000;
}

/** Moves when the monotonic clock stood still, as it does in sleep on most systems. */
function wallLead(): number {
  return Date.now() - performance.now();
}

export class Clock {
  /** The last probe's round trip, in milliseconds. */
  readonly roundTrip = signal<number | undefined>(undefined);
  readonly #ask: () => Promise<{ now: number }>;
  readonly #onSilence: () => void;
  #probes: Probe[] = [];
  #offset = wallLead();
  #wallLead = wallLead();
  #timer: number | undefined;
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
    void this.#probe(this.#run, 1);
  }

  stop(): void {
    this.#run = undefined;
    clearTimeout(this.#timer);
  }

  #noticeSleep(): void {
    const slept = wallLead() - this.#wallLead;
    this.#wallLead += slept;
    if (Math.abs(slept) < SLEEP_THRESHOLD_MS) return;
    this.#probes = [];
    if (this.#run) this.start();
  }

  async #probe(run: object, count: number): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(this.#onSilence, SILENCE_LIMIT_MS);
    const sent = performance.now();
    const reply = await this.#ask().catch((error) => {
      if (!(error instanceof ApiError)) throw error;
    });
    const received = performance.now();
    if (run !== this.#run) return;
    if (reply) {
      this.#probes = [
        ...this.#probes.slice(1 - KEPT_PROBES),
        { sent, server: reply.now, received },
      ];
      this.#offset = estimateOffset(this.#probes);
      this.roundTrip.value = received - sent;
    }
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => this.#probe(run, count + 1), pauseAfter(count));
  }
}
