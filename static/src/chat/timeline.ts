// What the chat shows for a run of events.

import type { ComponentChild, ComponentChildren } from "preact";
import { rich, t } from "../language/text.ts";
import type { ChatEntry, ChatMessage, ChatNote, Person } from "../net/protocol.ts";
import type { RoomStore } from "../room/store.ts";
import { formatPosition } from "../ui/format.ts";

/** One person's messages within this time share a heading. */
const RUN_MS = 3 * 60_000;

/** `seq` is that of the row's first event, so that a row keeps its identity as it grows. */
export type Row = { seq: number } & (
  | { kind: "message"; message: ChatMessage; continues: boolean }
  | { kind: "notes"; notes: ChatNote[] }
  | { kind: "deleted"; count: number }
  | { kind: "arrivals"; arrivals: Arrival[] }
);

/** `after` is the `seq` of the latest event when they came. */
export interface Arrival {
  user: string;
  after: number;
  at: number;
}

/** Notes with no message between them share one row, and so do deleted messages. */
export function rowsOf(entries: readonly ChatEntry[]): Row[] {
  const rows: Row[] = [];
  for (const { seq, data } of entries) {
    const last = rows.at(-1);
    if (data.kind === "message") {
      const before = last?.kind === "message" ? last.message : undefined;
      const continues = before?.user.id === data.user.id && data.at - before.at < RUN_MS;
      rows.push({ seq, kind: "message", message: data, continues });
    } else if (data.kind === "playback") {
      if (last?.kind === "notes") last.notes.push(data);
      else rows.push({ seq, kind: "notes", notes: [data] });
    } else if (data.kind === "deleted") {
      if (last?.kind === "deleted") last.count++;
      else rows.push({ seq, kind: "deleted", count: 1 });
    }
  }
  return rows;
}

/** Arrivals with no row between them share one. They split no run of notes. */
export function withArrivals(rows: readonly Row[], arrivals: readonly Arrival[]): Row[] {
  const merged = [...rows];
  for (const arrival of arrivals) {
    const found = merged.findIndex((row) => row.kind !== "arrivals" && row.seq > arrival.after);
    const place = found < 0 ? merged.length : found;
    const [last, next] = [merged[place - 1], merged[place]];
    if (next?.kind === "message") merged[place] = { ...next, continues: false };
    if (last?.kind === "arrivals") last.arrivals.push(arrival);
    else
      merged.splice(place, 0, { seq: arrival.after + 0.5, kind: "arrivals", arrivals: [arrival] });
  }
  return merged;
}

/** `name` is the author's, in an element that isolates it. */
export function describeNote(note: ChatNote, name: ComponentChild): ComponentChildren {
  const values = { name, position: formatPosition(note.position) };
  switch (note.action) {
    case "play":
      return rich("{name} played from {position}", values);
    case "pause":
      return rich("{name} paused at {position}", values);
    case "seek":
      return rich("{name} jumped to {position}", values);
    case "select":
      return rich("{name} changed what is playing", values);
  }
}

/** A note about someone who may not chat has no name. Those who manage people must still learn who. */
export function authorName(room: RoomStore, { id, name }: Person): string {
  if (name || !room.can("members.manage")) return name || t("Someone");
  const listed = room.can("members.read") ? room.observe("members").value?.items : undefined;
  // A large room lists only its first members. The search for people finds the rest by id.
  return listed?.find((member) => member.id === id)?.name ?? t("Someone ({id})", { id });
}
