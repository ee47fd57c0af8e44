// Which reports are worth sending. In a large room, thousands of pages send each one.
import type { Playback, PlayerReport } from "../net/protocol.ts";

/** A report that the server accepted, and the item that it was about. */
export type Acked = { media: Playback["media"]; report: PlayerReport };

function summary({ media, report: { cue, duration, live, confirmed, trouble } }: Acked): string {
  return JSON.stringify([media, Math.round(duration ?? -1), live, confirmed && cue, trouble]);
}

/** To the server, every player that it knows is loading at a new cue until it says otherwise. */
export function needsSending(
  report: PlayerReport,
  { media, wait }: Pick<Playback, "media" | "wait">,
  acked: Acked | undefined,
): boolean {
  if (!acked) return true;
  const { cue, status, duration, live, confirmed, trouble } = report;
  const onlyLoading = status === "loading" && !confirmed && !trouble && !acked.report.trouble;
  // The length matters once the room plays, so during a wait it can come with being ready.
  if (onlyLoading && (wait || !(duration || live))) return false;
  // A stall is repeated only after the wait, which it would otherwise prolong at every seek.
  const implied = status === "loading" && (!trouble || wait);
  const known = implied || (acked.report.cue === cue && acked.report.status === status);
  return !known || summary(acked) !== summary({ media, report });
}
