// Estimates how far the cluster's clock is from this browser's monotonic one.
//
// The server read its clock somewhere between a probe's departure and its return, so each probe
// bounds the offset on both sides. The tightest lower bound comes from the quickest reply and the
// tightest upper bound from the quickest request, which need not be the same probe. Their midpoint
// is wrong only by half the difference between the two directions' least delays.

/** All in milliseconds; `sent` and `received` on the local clock, `server` on the cluster's. */
export interface Probe {
  sent: number;
  server: number;
  received: number;
}

/** Clocks drift apart, so an old probe's bounds loosen at this rate. */
const DRIFT = 50e-6;
/** The server's reading is rounded to a millisecond. */
const ROUNDING = 1;

/** `probes` is oldest first, and not empty. Add the result to local time to get cluster time. */
export function estimateOffset(probes: readonly Probe[]): number {
  const latest = probes.at(-1)?.received ?? 0;
  let low = -Infinity;
  let high = Infinity;
  for (const { sent, server, received } of probes.toReversed()) {
    const slack = ROUNDING + (latest - received) * DRIFT;
    const [from, to] = [server - received - slack, server - sent + slack];
    // A contradiction means that a clock jumped, as after sleep. Older probes describe the past.
    if (from > high || to < low) break;
    low = Math.max(low, from);
    high = Math.min(high, to);
  }
  return (low + high) / 2;
}
