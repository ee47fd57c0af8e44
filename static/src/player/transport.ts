// The viewer's gestures, turned into commands. Nothing else in the player sends any.
import { signal } from "@preact/signals";
import type { RoomStore } from "../net/store.ts";
import { toastError } from "../ui/Toasts.tsx";
import type { PlayerHandle } from "./handle.ts";

/** Long enough for the room's new state to follow the ack, so that the handle does not jump back. */
const LINGER_MS = 300;

export class Transport {
  readonly #dragged = signal<number | undefined>(undefined);
  readonly #requested = signal<number | undefined>(undefined);
  readonly #room: RoomStore;
  readonly #player: PlayerHandle;

  constructor(room: RoomStore, player: PlayerHandle) {
    this.#room = room;
    this.#player = player;
  }

  get allowed(): boolean {
    return this.#room.can("playback.control") && this.#media !== "";
  }

  /** Live streams, and items whose length is not known yet, have nowhere to seek to. */
  get seekable(): boolean {
    return this.allowed && this.#duration < Infinity;
  }

  get finished(): boolean {
    return this.#player.roomPosition.value >= this.#duration;
  }

  /** A room that waits for its viewers is about to go on by itself, so it can be paused. */
  get playing(): boolean {
    const playback = this.#room.observe("playback").value;
    return Boolean(playback?.playing || playback?.wait) && !this.finished;
  }

  /** Where the viewer is dragging to, or has just asked to go. */
  get aim(): number | undefined {
    return this.#dragged.value ?? this.#requested.value;
  }

  scrubTo(position: number): void {
    this.#dragged.value = position;
  }

  cancelScrub(): void {
    this.#dragged.value = undefined;
  }

  play(): void {
    if (!this.allowed) return;
    if (this.finished) this.seek(0);
    this.#room.command("playback.play", { media: this.#media }).catch(toastError);
  }

  pause(): void {
    if (!this.allowed) return;
    this.#room.command("playback.pause", { media: this.#media }).catch(toastError);
  }

  toggle(): void {
    if (this.playing) this.pause();
    else this.play();
  }

  seek(to: number): void {
    this.cancelScrub();
    if (!this.seekable) return;
    const position = Math.min(Math.max(0, to), this.#duration);
    const release = () => {
      if (this.#requested.value === position) this.#requested.value = undefined;
    };
    this.#requested.value = position;
    this.#room
      .command("playback.seek", { media: this.#media, position })
      .catch(toastError)
      .finally(() => setTimeout(release, LINGER_MS));
  }

  skip(seconds: number): void {
    this.seek((this.aim ?? this.#player.roomPosition.value) + seconds);
  }

  setRate(rate: number): void {
    if (!this.allowed) return;
    this.#room.command("playback.rate", { media: this.#media, rate }).catch(toastError);
  }

  get #media(): string {
    return this.#room.observe("playback").value?.media ?? "";
  }

  get #duration(): number {
    return this.#player.loaded.value?.duration ?? Infinity;
  }
}
