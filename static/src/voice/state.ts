// What the page knows of the call. This file is loaded with the room; the call itself is not.
import { type ReadonlySignal, signal } from "@preact/signals";
import { remembered } from "../ui/remembered.ts";

/** Someone else in the call, as this page hears them. */
export interface Peer {
  /** "paused": the server cannot confirm that they may still talk, so no sound passes either way. */
  readonly status: ReadonlySignal<"connecting" | "connected" | "failed" | "paused">;
  readonly speaking: ReadonlySignal<boolean>;
  /** Why their page says that it sends no sound, if it does. */
  readonly silence: ReadonlySignal<"muted" | "paused" | undefined>;
}

export interface ActiveCall {
  readonly seat: string;
  /** By seat. */
  readonly peers: ReadonlySignal<ReadonlyMap<string, Peer>>;
  readonly speaking: ReadonlySignal<boolean>;
  readonly hasRelay: ReadonlySignal<boolean>;
  leave(): void;
}

export const micMuted = signal(false);
export const pushToTalk = remembered("voice.pushToTalk", false);
/** The key or the button of push to talk is down. */
export const pushed = signal(false);
/** From 0 to 1, by user, for those who were turned down. */
export const volumes = remembered<Record<string, number>>("voice.volumes", {}, "sessionStorage");

export function volumeOf(user: string): number {
  return volumes.value[user] ?? 1;
}

export function isMicOpen(): boolean {
  return pushToTalk.value ? pushed.value : !micMuted.value;
}
