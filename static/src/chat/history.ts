// Reading the stored chat, beyond what the feed holds.
import { useSignal, useSignalEffect } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { api } from "../net/http.ts";
import type { ChatEntry, ChatMessage, ChatPage } from "../net/protocol.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { ChatFeed, useChatFeed } from "./feed.ts";

export type Reference = NonNullable<ChatMessage["reply_to"]>;
/** "gone" is too old for the room to have kept, and "unknown" has not been read. */
export type Original = ChatMessage | "deleted" | "gone" | "unknown";

/** Originals are read one at a time, since a page of history may need many. */
let reading: Promise<unknown> = Promise.resolve();

function readPage(room: RoomStore, query: { before: number; limit?: number }): Promise<ChatPage> {
  return api("GET /api/rooms/{room}/chat/history", { room: room.id, query });
}

export async function loadEarlier(room: RoomStore): Promise<void> {
  const feed = room.events("chat", ChatFeed);
  const before = feed.entries.peek()[0]?.seq ?? 0;
  feed.prepend(await readPage(room, { before }), before);
}

function originalOf(event: ChatEntry["data"] | undefined, { id }: Reference): Original {
  if (event?.kind === "message" && event.id === id) return event;
  return event?.kind === "deleted" && event.id === id ? "deleted" : "gone";
}

export async function readOriginal(room: RoomStore, reference: Reference): Promise<Original> {
  const feed = room.events("chat", ChatFeed);
  const event =
    feed.find(reference.seq) ??
    (await readPage(room, { before: reference.seq + 1, limit: 1 })).items.at(-1)?.data;
  return feed.deleted.peek().has(reference.id) ? "deleted" : originalOf(event, reference);
}

/**
 * The message that a reply quotes. In a large room it is not read unasked: one reply to an old
 * message would make every viewer ask the server.
 */
export function useOriginal(reference: Reference): Original {
  const room = useRoom();
  const feed = useChatFeed();
  const held = feed.find(reference.seq);
  const original = useSignal<Original>(held ? originalOf(held, reference) : "unknown");
  useSignalEffect(() => {
    if (feed.deleted.value.has(reference.id)) original.value = "deleted";
  });
  const wanted = original.value === "unknown" && (held !== undefined || room.isSmall());
  useEffect(() => {
    let showing = wanted;
    const read = async () => {
      if (showing) original.value = await readOriginal(room, reference);
    };
    // After a failure it stays unknown, and a click tries again.
    if (wanted) reading = reading.then(read).catch(() => {});
    return () => {
      showing = false;
    };
  }, [wanted]);
  return original.value;
}
