// Where to be in a live stream. Each viewer's player numbers it from wherever that viewer came in,
// so the room's position means nothing there. Instead everyone watches what the stream itself
// dates a fixed delay ago. A stream without usable dates is followed a little behind its edge.

/** In the player's own seconds. */
export interface LiveWindow {
  start: number;
  end: number;
  /** How far behind the edge this stream plays without stalling. */
  delay: number;
  /** The Unix time, in seconds, that the stream gives to position 0. */
  epoch?: number;
}

/** The position is `offset` plus cluster time, in seconds. */
export interface Anchor {
  offset: number;
  /** Whether other viewers arrive at the same picture. */
  shared: boolean;
}

/** Keeps an anchor for as long as it points into the window, so that playback does not hop. */
export function anchorIn(window: LiveWindow, now: number, current?: Anchor): Anchor {
  const fits = (offset: number) => offset + now >= window.start && offset + now <= window.end;
  if (current && fits(current.offset)) return current;
  const dated = window.epoch === undefined ? undefined : -window.epoch - window.delay;
  if (dated !== undefined && fits(dated)) return { offset: dated, shared: true };
  const middle = (window.start + window.end) / 2;
  return { offset: Math.max(middle, window.end - window.delay) - now, shared: false };
}
