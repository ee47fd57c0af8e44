import type { FilmInfo } from "../../net/protocol.ts";
import type { PlayerState } from "../state.ts";
import type { Reading } from "../sync/controller.ts";
import type { Goal, LiveWindow } from "../sync/timeline.ts";
import type { Part } from "./missing.ts";
import type { Problem } from "./problems.ts";

export interface Status extends Reading {
  bufferedUntil: number;
  picture: boolean;
  seekable: boolean;
  /** The element's own time at position 0, if that is not 0. */
  origin?: number;
  /** How long after `position` reaches a frame that frame is shown, on average. */
  pictureDelayMs?: number;
  missingParts?: Part[];
  /** It has no length yet, but is not live. */
  unmeasured?: boolean;
}

/** One kind of media player, as the follower controls it. */
export interface Source {
  /** Undefined until the length is known. */
  read(): Status | undefined;
  liveWindow(): LiveWindow | undefined;
  play(): void;
  pause(): void;
  seek(position: number): void;
  /** `rate` is the room's, or within a nudge of it. */
  setRate(rate: number, roomRate: number): void;
  setSound(volume: number, muted: boolean): void;
}

/** Both outlive every item: Safari allows sound for an element, not for a whole page. */
export interface Stage {
  video: HTMLVideoElement;
  /** Holds a player that comes in an iframe. */
  embed: HTMLElement;
}

export interface SourceContext extends Stage {
  /** Aborts when the source must release the stage. */
  signal: AbortSignal;
  /** Cluster time in milliseconds. */
  now(): number;
  /** Where the room is. */
  goal(): Goal;
  /** Whether the server can be reached. */
  online(): boolean;
  /** For an item that the server holds. */
  readFilm(): Promise<FilmInfo>;
  uploading(): boolean;
  /** What a source may tell the viewer. It is cleared for each item. */
  player: Pick<
    PlayerState,
    "problem" | "waiting" | "notes" | "sounds" | "sizes" | "subtitles" | "chapters" | "pressed"
  >;
  /** The source is loading afresh, and must then be brought to the room's position. */
  restarting(): void;
  failed(problem: Problem): void;
  /** The browser refused to play without a click. */
  blocked(): void;
  /** The system paused the sound, as for a phone call or unplugged headphones. */
  interrupted(): void;
}
