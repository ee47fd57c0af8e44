// A host without range requests serves a file only from its start, and the browser then seeks
// nowhere but 0. So the player winds instead: silent and fast, and slowing down as it arrives.

/** The speeds between which browsers play. */
const SLOWEST = 0.25;
const FASTEST = 16;
/** Longer than a hidden tab's wait between looks, so that the spot is not overshot. */
const ARRIVE_IN = 0.3;
const ARRIVED_WITHIN = 0.01;
/** Going back means starting over, which a small lead is not worth. */
const REWIND_BEYOND = 0.5;

export function mustStartOver(position: number, target: number): boolean {
  return position - target > Math.min(REWIND_BEYOND, target);
}

/** Undefined once it is there. */
export function windingRate(position: number, target: number): number | undefined {
  const left = target - position;
  if (left <= ARRIVED_WITHIN) return undefined;
  return Math.min(FASTEST, Math.max(SLOWEST, left / ARRIVE_IN));
}
