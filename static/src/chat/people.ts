// What the chat knows of the room's people without asking the server.
import type { Person } from "../net/protocol.ts";
import type { RoomStore } from "../room/store.ts";
import { ChatFeed } from "./feed.ts";

/** Those who wrote last, then those who are connected, then other members. It reads no signal. */
export function knownPeople(room: RoomStore): Person[] {
  const entries = room.events("chat", ChatFeed).entries.peek();
  const writers = entries.flatMap(({ data }) => (data.kind === "message" ? data.user : []));
  const mayList = room.observe("me").peek()?.permissions.includes("members.read");
  const members = mayList ? room.observe("members").peek() : undefined;
  const connected = mayList ? room.observe("presence").peek() : undefined;
  const all = [...writers.reverse(), ...(connected?.items ?? []), ...(members?.items ?? [])];
  const people = new Map<string, Person>();
  for (const { id, name } of all) if (!people.has(id)) people.set(id, { id, name });
  // The list of members has the present names and, if it is whole, tells who has left.
  for (const { id, name } of members?.items ?? []) people.set(id, { id, name });
  if (!members || members.count > members.items.length) return [...people.values()];
  const present = new Set(members.items.map(({ id }) => id));
  return [...people.values()].filter(({ id }) => present.has(id));
}
