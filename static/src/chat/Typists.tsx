// Who is typing. Only a small room is told.

import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { rich, t } from "../language/text.ts";
import type { Person } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { useChatFeed } from "./feed.ts";

const SEND_EVERY_MS = 3_000;
const SHOWN_MS = 5_000;

/** Returns the function to call with the draft as it changes. */
export function useAnnounceTyping(): (draft: string) => void {
  const room = useRoom();
  const sentAt = useRef(-Infinity);
  return (draft) => {
    if (!draft) sentAt.current = -Infinity;
    if (!draft || !room.isSmall() || performance.now() - sentAt.current < SEND_EVERY_MS) return;
    sentAt.current = performance.now();
    // A lost notice of typing does no harm.
    room.send("chat.typing", {}).catch(() => {});
  };
}

export function Typists() {
  const room = useRoom();
  const feed = useChatFeed();
  const small = room.isSmall();
  const typists = useSignal<readonly Person[]>([]);
  useEffect(() => {
    if (!small) return;
    const timers = new Map<string, number>();
    const stop = (id: string) => {
      clearTimeout(timers.get(id));
      if (timers.delete(id)) typists.value = typists.value.filter((user) => user.id !== id);
    };
    const ends = [
      room.listen("typing", ({ user }) => {
        if (user.id === room.observe("me").peek()?.user) return;
        if (!timers.has(user.id)) typists.value = [...typists.value, user];
        clearTimeout(timers.get(user.id));
        timers.set(user.id, window.setTimeout(stop, SHOWN_MS, user.id));
      }),
      feed.listen(({ data }) => data.kind === "message" && stop(data.user.id)),
    ];
    return () => {
      for (const end of ends) end();
      for (const id of timers.keys()) stop(id);
    };
  }, [small]);

  const [first, second, third] = typists.value.map(({ name }, key) => <bdi key={key}>{name}</bdi>);
  return (
    <p class="typists truncate grow">
      {third
        ? t("Several people are typing…")
        : second
          ? rich("{first} and {second} are typing…", { first, second })
          : first && rich("{name} is typing…", { name: first })}
    </p>
  );
}
