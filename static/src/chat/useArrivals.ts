import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { type RoomStore, useRoom } from "../room/store.ts";
import { remembered } from "../ui/remembered.ts";
import { findArrivals, type GoneSince } from "./arrivals.ts";
import { useChatFeed } from "./feed.ts";
import type { Arrival } from "./timeline.ts";

/** With more people connected, notes of arrivals would outnumber the messages. */
const MAX_CONNECTED = 20;
const MAX_ARRIVALS = 50;

/** Those who have arrived since this was first shown. Nothing of it is stored in the room. */
export function useArrivals(): readonly Arrival[] {
  const room = useRoom();
  const feed = useChatFeed();
  const arrivals = useSignal<readonly Arrival[]>([]);
  useEffect(() => {
    // Remembered, or a reload during a restart would see everyone else arrive.
    const known = remembered<GoneSince>(`here.${room.id}`, {}, "sessionStorage");
    let comparable = false;
    return room.observe("presence").subscribe((presence) => {
      const wasComparable = comparable;
      comparable = presence !== undefined && presence.count <= MAX_CONNECTED;
      if (!presence || !comparable) return;
      const here = presence.items.map(({ id }) => id);
      const { arrived, after } = findArrivals(known.peek(), here, Date.now());
      known.value = after;
      const me = room.observe("me").peek()?.user;
      const added = arrived
        .filter((user) => wasComparable && user !== me)
        .map((user) => ({ user, after: feed.resume?.after ?? 0, at: room.clock.now() }));
      if (added.length) arrivals.value = [...arrivals.peek(), ...added].slice(-MAX_ARRIVALS);
    });
  }, [room]);
  return arrivals.value;
}

/**
 * The name to show for an arrival. Someone who has been removed has none. Nor has a bot or a muted
 * member, since a name can say anything.
 */
export function arrivalName(room: RoomStore, user: string): string | undefined {
  const members = room.observe("members").value;
  const member = members?.items.find(({ id }) => id === user);
  if (member) return member.muted || member.bot ? undefined : member.name;
  if (!members || members.count === members.items.length) return undefined;
  // Past the first hundred it is not known who is muted, and here every newcomer is.
  const settings = room.observe("settings").value;
  if (settings?.newcomer_wait || settings?.newcomer_approval) return undefined;
  return room.observe("presence").value?.items.find(({ id }) => id === user)?.name;
}
