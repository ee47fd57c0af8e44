// Whether the system's "pause" is meant for the room. If not, it only turns this device's sound off.

/** A headset that disconnects may send two at once. */
const MIN_GAP_MS = 400;
export const MAX_GAP_MS = 10_000;

export interface Pause {
  allowed: boolean;
  /** Unplugging headphones may have sent it, and others would be paused too. */
  mayBeAccidental: boolean;
  msSinceLast: number;
}

export function pausesRoom({ allowed, mayBeAccidental, msSinceLast }: Pause): boolean {
  return allowed && (!mayBeAccidental || (msSinceLast >= MIN_GAP_MS && msSinceLast <= MAX_GAP_MS));
}

/** On Android, unplugging headphones sends the same action as the lock screen's pause button. */
export function unpluggingSendsPause(): boolean {
  const { userAgent, maxTouchPoints } = navigator;
  // Asked for a desktop site, as on tablets by default, Android calls itself Linux.
  return /Android/.test(userAgent) || (/Linux/.test(userAgent) && maxTouchPoints > 1);
}
