// The viewer's clicks and keys, turned into commands. The follower never sends any.

import { signal } from "@preact/signals";
import { t } from "../language/text.ts";
import type { RoomStore } from "../room/store.ts";
import { toastError } from "../ui/Toasts.tsx";
import type { PlayerState } from "./state.ts";

/** Long enough for the room's new state to follow the ack, so that the slider does not jump back. */
const LINGER_MS = 300;

export const NOT_ALLOWED = t("You do not control playback in this room");

export class Gestures {
  readonly #dragged = signal<number | undefined>(undefined);
  readonly #requested = signal<number | undefined>(undefined);
  readonly #room: RoomStore;
  readonly #player: PlayerState;

  constructor(room: RoomStore, player: PlayerState) {
    this.#room = room;
    this.#player = player;
  }

  get allowed(): boolean {
    return this.#room.can("playback.control") && this.#media !== "";
  }

  /** Live streams, and items whose length is not known yet, have nowhere to seek to. */
  get seekable(): boolean {
    return this.allowed && this.#end < Infinity;
  }

  /** The server knows its own films' lengths, so they can be sought in even where they do not play. */
  get duration(): number | undefined {
    const known = this.#room.observe("playback").value?.item?.duration;
    return known ?? this.#player.loaded.value?.duration;
  }

  get finished(): boolean {
    return this.#player.roomPosition.value >= this.#end;
  }

  /** A room that waits for its viewers, or for one who can play, is about to go on by itself, so it can be paused. */
  get playing(): boolean {
    const playback = this.#room.observe("playback").value;
    const waiting = playback?.wait || playback?.hold === "unplayable";
    return Boolean(playback?.playing || waiting) && !this.finished;
  }

  /** Where the viewer is dragging to, or has just asked to go. */
  get target(): number | undefined {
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
    const position = Math.min(Math.max(0, to), this.#end);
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
    this.seek((this.target ?? this.#player.roomPosition.value) + seconds);
  }

  setRate(rate: number): void {
    if (!this.allowed) return;
    this.#room.command("playback.rate", { media: this.#media, rate }).catch(toastError);
  }

  get #media(): string {
    return this.#room.observe("playback").value?.media ?? "";
  }

  get #end(): number {
    return this.duration ?? Infinity;
  }
}

export interface Actions {
  gestures: Gestures;
  toggleSound(): void;
  toggleFullscreen(): void;
}
