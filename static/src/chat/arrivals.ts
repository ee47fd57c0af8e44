// Who has arrived, worked out from who is connected.

/** For each person, when they were found to be gone, or null while they are here. */
export type GoneSince = Record<string, number | null>;

/** A reload, a node's restart and a brief loss of the network are all over sooner than this. */
export const AWAY_MS = 2 * 60_000;

export function findArrivals(before: GoneSince, here: readonly string[], now: number) {
  const after: GoneSince = {};
  for (const [id, goneAt] of Object.entries(before)) {
    if (goneAt === null || now - goneAt < AWAY_MS) after[id] = goneAt ?? now;
  }
  const arrived = here.filter((id) => !(id in after));
  for (const id of here) after[id] = null;
  return { arrived, after };
}
