// This page's link to one other seat: connecting again until it works, and playing what arrives.
// The seat with the lower id makes every offer, so two who join at once cannot both make one.
import { signal } from "@preact/signals";
import type { VoiceSeat } from "../net/protocol.ts";
import { Connection, type Setup } from "./connection.ts";
import { SpeechDetector } from "./levels.ts";
import { isMicOpen, type Peer, volumeOf } from "./state.ts";

/** What a link needs of its call. */
export interface LinkOwner {
  readonly seat: string;
  readonly microphone: MediaStreamTrack;
  readonly audioContext: AudioContext;
  readonly iceServers: RTCIceServer[];
  /** The latest seats that the server has taken off the roster. */
  readonly gone: readonly string[];
  signal(to: string, setup: Setup): void;
  /** Another page says that this seat is gone. */
  pauseUntilConfirmed(seat: string): void;
}

const MIN_ATTEMPT_MS = 2_000;
const MAX_ATTEMPT_MS = 15_000;

/** Across links, since a seat that comes back to the roster gets a new one. */
let attempts = 0;

export class Link implements Peer {
  readonly status = signal<Peer["status"]["value"]>("connecting");
  readonly speaking = signal(false);
  readonly silence = signal<Peer["silence"]["value"]>(undefined);
  /** No sound passes until the server confirms this seat. */
  paused = false;
  readonly #owner: LinkOwner;
  readonly #seat: VoiceSeat;
  readonly #offers: boolean;
  // Browsers cancel the echo of what an element plays, but not all do so for Web Audio.
  readonly #audio = new Audio();
  readonly #reportedGone = new Set<string>();
  #connection: Connection | undefined;
  #detector: SpeechDetector | undefined;
  #attemptAt = -Infinity;
  #workedAt = performance.now();

  constructor(owner: LinkOwner, seat: VoiceSeat) {
    this.#owner = owner;
    this.#seat = seat;
    this.#offers = owner.seat < seat.id;
    this.#audio.autoplay = true;
    this.#audio.dataset.voice = seat.user.id;
    document.body.append(this.#audio);
    if (this.#offers) this.#connect(++attempts);
  }

  get isHeard(): boolean {
    return this.speaking.value && !this.#audio.muted;
  }

  receive(setup: Setup): void {
    const isNew = !this.#offers && setup.attempt > (this.#connection?.attempt ?? -1);
    // Browsers allow only so many connections. An offer that comes too soon will be sent again.
    if (isNew && performance.now() - this.#attemptAt > MIN_ATTEMPT_MS / 2) {
      this.#connect(setup.attempt);
    }
    if (setup.attempt === this.#connection?.attempt) this.#connection.receive(setup);
  }

  tick(now: number): void {
    const connected = this.#connection?.connected ?? false;
    if (connected) this.#workedAt = now;
    const timeout = this.#connection?.dead ? MIN_ATTEMPT_MS : MAX_ATTEMPT_MS;
    if (this.#offers && now - Math.max(this.#attemptAt, this.#workedAt) > timeout) {
      this.#connect(++attempts);
    }
    for (const setup of this.#connection?.takeSetups(now) ?? []) {
      this.#owner.signal(this.#seat.id, setup);
    }
    this.#connection?.sendSound(this.paused ? null : this.#owner.microphone);
    const note = { muted: !isMicOpen(), paused: this.paused, gone: this.#owner.gone };
    this.#connection?.sendNote(JSON.stringify(note));
    const volume = volumeOf(this.#seat.user.id);
    this.#audio.volume = volume;
    this.#audio.muted = this.paused || volume === 0;
    this.speaking.value = connected && !this.paused && !!this.#detector?.isSpeaking(now);
    if (this.paused) this.status.value = "paused";
    else if (connected) this.status.value = "connected";
    else this.status.value = now - this.#workedAt > MAX_ATTEMPT_MS ? "failed" : "connecting";
  }

  close(): void {
    this.#connection?.close();
    this.#detector?.stop();
    this.#audio.srcObject = null;
    this.#audio.remove();
  }

  #connect(attempt: number): void {
    this.#connection?.close();
    this.#attemptAt = performance.now();
    try {
      this.#connection = new Connection(this.#owner.microphone, {
        attempt,
        offers: this.#offers,
        iceServers: this.#owner.iceServers,
        onTrack: (track) => this.#play(track),
        onNote: (text) => this.#read(text),
      });
    } catch {
      // It shows as a failure to connect, and must not keep other links from being closed.
      this.#connection = undefined;
    }
  }

  #play(track: MediaStreamTrack): void {
    this.#audio.srcObject = new MediaStream([track]);
    this.#detector?.stop();
    this.#detector = new SpeechDetector(this.#owner.audioContext, track);
  }

  /** The other page may say anything. It is heard once about each seat, and the server decides. */
  #read(text: string): void {
    try {
      const { muted, paused, gone } = JSON.parse(text);
      if (paused) this.silence.value = "paused";
      else this.silence.value = muted ? "muted" : undefined;
      for (const seat of gone) {
        if (this.#reportedGone.has(seat) || this.#reportedGone.size > 1_000) continue;
        this.#reportedGone.add(String(seat).slice(0, 64));
        this.#owner.pauseUntilConfirmed(seat);
      }
    } catch {}
  }
}
