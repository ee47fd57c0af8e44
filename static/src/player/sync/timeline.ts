import type { Playback } from "../../net/protocol.ts";

/** Where the room is at one instant. */
export interface Goal {
  /** Changes whenever someone plays, pauses, seeks or sets the speed. */
  cue: string;
  position: number;
  playing: boolean;
  rate: number;
}

/** `now` is cluster time in milliseconds. A start that lies in the future is waited for. */
export function goalAt(
  playback: Pick<Playback, "playing" | "position" | "rate" | "at">,
  now: number,
): Goal {
  const { position, rate, at } = playback;
  const playing = playback.playing && now >= at;
  return {
    cue: `${playing} ${position} ${rate} ${at}`,
    position: playing ? position + ((now - at) / 1000) * rate : position,
    playing,
    rate,
  };
}
