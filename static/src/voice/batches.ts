/** The server's 4,096 for a signal, less its other fields. */
const MAX_BYTES = 3_900;

/** The candidates in as few groups as fit in one signal each, beside the SDP. There is at least one. */
export function inBatches(sdp: string, candidates: readonly string[]): string[][] {
  const room = MAX_BYTES - JSON.stringify(sdp).length;
  let batch: string[] = [];
  const batches = [batch];
  for (const candidate of candidates) {
    if (batch.length && JSON.stringify([...batch, candidate]).length > room) {
      batch = [];
      batches.push(batch);
    }
    batch.push(candidate);
  }
  return batches;
}
