// The mentions that this member has not seen yet.
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { isOwn } from "../accounts/session.ts";
import type { ChatMessage } from "../net/protocol.ts";
import { perRoom } from "../room/perRoom.ts";
import type { RoomStore } from "../room/store.ts";
import { ChatFeed } from "./feed.ts";

const MAX_UNREAD = 99;

class Unread {
  readonly ids = signal<readonly string[]>([]);
  /** How many of the chat's panels are showing. */
  panels = 0;

  get inView(): boolean {
    return this.panels > 0 && !document.hidden;
  }

  add(id: string): void {
    if (!this.inView) this.ids.value = [...this.ids.peek(), id].slice(-MAX_UNREAD);
  }
}

export const useUnread = perRoom(Unread);

/** For a panel: what it shows in a tab that is in front has been seen. */
export function useMarkRead(showing: boolean): void {
  const unread = useUnread();
  useEffect(() => {
    if (!showing) return;
    const mark = () => {
      if (unread.inView && unread.ids.peek().length) unread.ids.value = [];
    };
    unread.panels++;
    mark();
    document.addEventListener("visibilitychange", mark);
    return () => {
      unread.panels--;
      document.removeEventListener("visibilitychange", mark);
    };
  }, [showing]);
}

/** Whether someone else mentions this member, or replies to them. It reads no signal of the room's. */
export function isForMe(room: RoomStore, { user, mentions, reply_to }: ChatMessage): boolean {
  const me = room.observe("me").peek()?.user;
  if (isOwn(user.id, me)) return false;
  if (mentions?.some((id) => isOwn(id, me))) return true;
  const original = reply_to && room.events("chat", ChatFeed).find(reply_to.seq);
  return original?.kind === "message" && isOwn(original.user.id, me);
}
