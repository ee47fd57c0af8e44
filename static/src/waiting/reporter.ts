// Tells the server how this viewer's player stands, so that the room can wait for it and knows
// when the item ends. A report never carries a position, so it cannot move anybody.
import { effect, signal } from "@preact/signals";
import type { ApiError } from "../net/errors.ts";
import { api } from "../net/http.ts";
import type { Playback, PlayerReport, PlayerStatus } from "../net/protocol.ts";
import type { RoomStore } from "../net/store.ts";
import type { PlayerHandle } from "../player/handle.ts";

const RETRY_MS = 2_000;
const LONGEST_ITEM = 30 * 24 * 3600;

/** The ready check that this viewer has answered. */
const answered = signal<{ room: RoomStore; cue: number } | undefined>(undefined);

export function confirmReady(room: RoomStore, cue: number): void {
  answered.value = { room, cue };
}

export function hasConfirmed(room: RoomStore, cue: number): boolean {
  return answered.value?.room === room && answered.value.cue === cue;
}

export class Reporter {
  readonly #room: RoomStore;
  readonly #player: PlayerHandle;
  /** What the server has heard since this socket opened. */
  #heard: { cue: number; summary: string; status: PlayerStatus } | undefined;
  #sockets = 0;
  #sending = false;
  #stopped = false;

  constructor(room: RoomStore, player: PlayerHandle) {
    this.#room = room;
    this.#player = player;
  }

  /** Returns the function that stops it. */
  start(): () => void {
    const playback = this.#room.observe("playback");
    const { loaded, readyFor, problem } = this.#player;
    const stops = [
      // The server forgets a player when its socket closes.
      this.#room.link.status.subscribe(() => {
        this.#sockets++;
        this.#heard = undefined;
      }),
      effect(() => {
        void [this.#room.link.status.value, playback.value, answered.value];
        void [loaded.value, readyFor.value, problem.value];
        // Later, once the player has dropped what it knew of the item before.
        queueMicrotask(() => this.#send());
      }),
    ];
    return () => {
      this.#stopped = true;
      for (const stop of stops) stop();
    };
  }

  async #send(): Promise<void> {
    const playback = this.#room.observe("playback").value;
    if (this.#sending || this.#stopped || !playback || !this.#room.link.open) return;
    const report = this.#describe(playback);
    const { cue, status, duration, live, confirmed } = report;
    const summary = JSON.stringify([playback.media, Math.round(duration ?? -1), live, confirmed]);
    // To the server, every player is loading at a new cue until it says otherwise.
    const known =
      status === "loading" || (this.#heard?.cue === cue && this.#heard.status === status);
    if (known && this.#heard?.summary === summary) return;

    const socket = this.#sockets;
    this.#sending = true;
    try {
      await api("POST", `rooms/${this.#room.id}/player`, report);
      if (socket === this.#sockets) this.#heard = { cue, summary, status };
    } catch (error) {
      const { retryable } = error as ApiError;
      // After any other refusal, only a change is worth reporting.
      if (!retryable && this.#room.observe("playback").value === playback) return;
      if (retryable) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    } finally {
      this.#sending = false;
    }
    void this.#send();
  }

  #describe(playback: Playback): PlayerReport {
    const loaded = this.#player.loaded.value;
    const length = loaded && loaded.media === playback.media ? loaded.duration : 0;
    const ready = this.#player.readyFor.value === playback;
    return {
      cue: playback.cue,
      status: this.#player.problem.value ? "unable" : ready ? "ready" : "loading",
      duration: length > 0 && length <= LONGEST_ITEM ? length : null,
      live: length === Infinity,
      confirmed: hasConfirmed(this.#room, playback.cue),
    };
  }
}
