// Reports this viewer's player to the server, so that the room can wait for it and knows when
// the item ends. A report never carries a position, so it cannot move anybody.
import { computed, effect, signal } from "@preact/signals";
import { apiUrl } from "../net/http.ts";
import type { Playback, PlayerReport } from "../net/protocol.ts";
import { randomId } from "../net/requests.ts";
import { retry } from "../net/retry.ts";
import type { PlayerState } from "../player/state.ts";
import type { RoomStore } from "../room/store.ts";
import { type Acked, needsSending } from "./reports.ts";
import { troubleOf } from "./trouble.ts";

const MAX_DURATION = 30 * 24 * 3600;
/** A shorter stall, as after a seek, is nobody else's concern. */
const STALL_MS = 1_500;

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
  readonly #player: PlayerState;
  /** The last report that the server accepted since this socket opened. */
  #acked: Acked | undefined;
  readonly #page = randomId();
  /** The item that has been loading for a while. */
  readonly #stalled = signal<string | undefined>(undefined);
  #sending = false;
  #changed = false;
  readonly #lifetime = new AbortController();

  constructor(room: RoomStore, player: PlayerState) {
    this.#room = room;
    this.#player = player;
  }

  /** Returns the function that stops it. */
  start(): () => void {
    const playback = this.#room.observe("playback");
    const { loaded, readyFor, problem, autoplay } = this.#player;
    const loading = computed(
      () =>
        !(readyFor.value || problem.value || autoplay.value === "blocked") && playback.value?.media,
    );
    const inWait = computed(() => Boolean(playback.value?.wait));
    const { signal } = this.#lifetime;
    addEventListener("pagehide", () => this.#sayClosing(), { signal });
    const stops = [
      effect(() => {
        const media = loading.value;
        if (!media) this.#stalled.value = undefined;
        if (!media || inWait.value) return;
        const timer = setTimeout(() => (this.#stalled.value = media), STALL_MS);
        return () => clearTimeout(timer);
      }),
      // The server forgets a player when its socket closes.
      this.#room.connection.status.subscribe(() => {
        this.#acked = undefined;
      }),
      effect(() => {
        void [this.#room.connection.status.value, playback.value, answered.value];
        void [loaded.value, readyFor.value, problem.value, this.#stalled.value];
        // Deferred, so that the player has first cleared its state for the previous item.
        queueMicrotask(() => this.#flush());
      }),
    ];
    return () => {
      this.#lifetime.abort();
      for (const stop of stops) stop();
      if (!this.#room.ended.peek()) this.#sayClosing();
    };
  }

  /** Over HTTP, since a browser may close the socket before it tells the page that it is leaving. */
  #sayClosing(): void {
    const endpoint = "POST /api/rooms/{room}/commands";
    const body = { type: "player.close", id: randomId() } as const;
    const url = apiUrl(endpoint, { room: this.#room.id, body });
    navigator.sendBeacon(url, new Blob([JSON.stringify(body)], { type: "application/json" }));
  }

  /** Sends one report at a time. A retry describes the player afresh. */
  async #flush(): Promise<void> {
    this.#changed = true;
    if (this.#sending) return;
    this.#sending = true;
    while (this.#changed) {
      this.#changed = false;
      // After a refusal that is not retryable, such as an outdated cue, wait for the next change.
      await retry(() => this.#send(), { signal: this.#lifetime.signal }).catch(() => {});
    }
    this.#sending = false;
  }

  async #send(): Promise<void> {
    const playback = this.#room.observe("playback").value;
    if (this.#lifetime.signal.aborted || !playback || !this.#room.connection.open) return;
    const report = this.#describe(playback);
    if (!needsSending(report, playback, this.#acked)) return;
    await this.#room.send("player.report", report);
    this.#acked = { media: playback.media, report };
  }

  #describe(playback: Playback): PlayerReport {
    const loaded = this.#player.loaded.value;
    const length = loaded && loaded.media === playback.media ? loaded.duration : 0;
    const ready = this.#player.readyFor.value === playback;
    const problem = this.#player.problem.value;
    const stalled = !ready && this.#stalled.value === playback.media;
    return {
      page: this.#page,
      cue: playback.cue,
      status: problem ? "unable" : ready ? "ready" : "loading",
      trouble: problem ? troubleOf(problem) : stalled ? "buffering" : null,
      duration: length > 0 && length <= MAX_DURATION ? length : null,
      live: length === Infinity,
      confirmed: hasConfirmed(this.#room, playback.cue),
    };
  }
}
