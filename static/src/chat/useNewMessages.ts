import { useEffect } from "preact/hooks";
import type { ChatMessage } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { useChatFeed } from "./feed.ts";

/** Calls `listener` once with each message written after the component appeared: never with history. */
export function useNewMessages(listener: (message: ChatMessage) => void): void {
  const { clock } = useRoom();
  const feed = useChatFeed();
  useEffect(() => {
    const appeared = performance.now();
    let since: number | undefined;
    let latest = { seq: 0, at: 0 };
    return feed.listen(({ seq, data }) => {
      // This device's own clock may be minutes wrong.
      if (clock.trusted) since ??= clock.now() - (performance.now() - appeared);
      if (data.kind !== "message" || data.at < (since ?? Infinity)) return;
      // A reset sends recent history again.
      if (seq <= latest.seq && data.at <= latest.at) return;
      latest = { seq, at: Math.max(data.at, latest.at) };
      listener(data);
    });
  }, [feed]);
}
