// The player's state, for the rest of the page to read with usePlayer().
// The player writes it, except that the lock screen sets `autoplay` and the voice call `ducking`.
import { signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Chapter, Playback } from "../net/protocol.ts";
import { remembered } from "../ui/remembered.ts";
import type { Part } from "./sources/missing.ts";
import type { Problem } from "./sources/problems.ts";
import type { WantedSize, WantedSound } from "./tracks.ts";

export interface Loaded {
  /** The playlist item that the rest describes. */
  media: string;
  /** In seconds; Infinity for a live stream, and for a file whose length cannot be found. */
  duration: number;
  /** False for sound only. */
  picture: boolean;
  /** False when the file's host cannot serve it from the middle. */
  seekable: boolean;
  /** The video element's own time at position 0. */
  origin: number;
  /** What a file that the page cannot read seems to lack. */
  missingParts: Part[];
}

/** One line of a menu. */
export interface Choice {
  label: string;
  chosen: boolean;
  choose(): void;
}

/** A subtitle track that an HLS or DASH link brings with it. */
export interface StreamSubtitles {
  title?: string;
  language?: string;
  forced?: boolean;
  default?: boolean;
  unsupported?: boolean;
  /** While the track is on, its cues are in this element's text track that is showing. */
  video: HTMLVideoElement;
  turn(on: boolean): void;
}

export const PlayerContext = createContext<PlayerState | null>(null);

export function usePlayer(): PlayerState {
  const player = useContext(PlayerContext);
  // not translated: only a programmer can see it.
  if (!player) throw new Error("This component belongs inside <Room>");
  return player;
}

export class PlayerState {
  /** Undefined until the current item's length is known. */
  readonly loaded = signal<Loaded | undefined>(undefined);

  /**
   * The `playback` value at whose position this viewer has enough buffered to go on. Compare it
   * by identity with the current one, so that readiness at an earlier position does not count.
   */
  readonly readyFor = signal<Playback | undefined>(undefined);

  /** Where this viewer's picture is, in seconds, for every kind of source. Changes at 20 Hz. */
  readonly position = signal(0);

  /** Where the room is, in seconds, never past the item's end. */
  readonly roomPosition = signal(0);

  /** Where the buffer that holds `position` ends. */
  readonly bufferedUntil = signal(0);

  /** Seconds ahead of the room, or behind it if negative; undefined when it cannot be said. */
  readonly drift = signal<number | undefined>(undefined);

  /** Why the current item does not play here. */
  readonly problem = signal<Problem | undefined>(undefined);

  /** What the picture is waiting for, where that is known. It will go on by itself. */
  readonly waiting = signal<string | undefined>(undefined);

  /** What the viewer should know about a picture that does play. */
  readonly notes = signal<string[]>([]);

  /** The viewer has asked to upload an item that does not play properly. */
  readonly replacing = signal(false);

  readonly sounds = signal<Choice[]>([]);
  readonly sizes = signal<Choice[]>([]);
  readonly subtitles = signal<StreamSubtitles[]>([]);
  readonly chapters = signal<Chapter[]>([]);

  /** A click on an embedded player's own button, until it has been acted on. */
  readonly pressed = signal<"play" | "pause" | undefined>(undefined);

  /** What the browser allows until the viewer clicks. */
  readonly autoplay = signal<"allowed" | "muted" | "blocked">("allowed");

  readonly fullscreen = signal(false);

  /** The element that shows the current item. Null with no item, and for YouTube. */
  readonly video = signal<HTMLVideoElement | null>(null);
}

// Each viewer's own; never sent to the room.
export const volume = remembered("volume", 1);
export const muted = remembered("muted", false);
/** What `volume` is multiplied by. It is below 1 while someone talks in the voice call. */
export const ducking = signal(1);
export const preferredSound = remembered<WantedSound>("sound", {});
export const preferredSize = remembered<WantedSize>("picture", "auto");
