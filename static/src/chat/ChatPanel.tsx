import "./chat.css";
import { MessageSquare } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ChatMessage } from "../net/protocol.ts";
import { useRoom } from "../room/context.ts";
import { Avatar } from "../ui/Avatar.tsx";
import { formatTimeOfDay } from "../ui/format.ts";
import { Empty } from "../ui/Page.tsx";
import { Composer } from "./Composer.tsx";

/** One person's messages within this time share a heading. */
const RUN_MS = 3 * 60_000;

export function ChatPanel({ visible }: { visible: boolean }) {
  const entries = useRoom().events("chat").value;
  const messages = entries.map(({ data }) => data).filter((event) => event.kind === "message");
  const log = useRef<HTMLDivElement>(null);
  // Follow new messages, unless the reader has scrolled up.
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) log.current?.scrollTo(0, log.current.scrollHeight);
  }, [entries, visible]);

  return (
    <>
      <div
        ref={log}
        class="panel-list"
        role="log"
        aria-label="Chat history"
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          following.current = scrollHeight - scrollTop - clientHeight < 48;
        }}
      >
        {messages.length === 0 && (
          <Empty icon={MessageSquare} title="No messages yet">
            What you write here reaches everyone in the room.
          </Empty>
        )}
        {messages.map((message, index) => (
          <Message key={message.id} message={message} previous={messages[index - 1]} />
        ))}
      </div>
      <Composer />
    </>
  );
}

function Message({ message, previous }: { message: ChatMessage; previous?: ChatMessage }) {
  const { user, at, text } = message;
  const continues = previous?.user.id === user.id && at - previous.at < RUN_MS;
  return (
    <div class={continues ? "message message-continues" : "message"}>
      {!continues && <Avatar user={user} />}
      <div class="message-body">
        <p class={continues ? "visually-hidden" : "message-heading"}>
          <bdi class="truncate">{user.name}</bdi>{" "}
          <time dateTime={new Date(at).toISOString()}>{formatTimeOfDay(at)}</time>
        </p>
        <p class="message-text" dir="auto">
          {text}
        </p>
      </div>
    </div>
  );
}
