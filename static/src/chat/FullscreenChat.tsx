// The chat while the player fills the screen.

import { useSignal } from "@preact/signals";
import { MessageSquare, X } from "lucide-preact";
import { useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { usePlayer } from "../player/state.ts";
import { useRoom } from "../room/store.ts";
import { hueOf } from "../ui/Avatar.tsx";
import { IconButton } from "../ui/Button.tsx";
import { ChatPanel } from "./ChatPanel.tsx";
import { DanmakuSwitch, danmaku } from "./Danmaku.tsx";
import { useChatFeed } from "./feed.ts";
import { ReactionPicker } from "./Reactions.tsx";
import { withoutSpoilers } from "./spoilers.ts";
import { authorName, describeNote, rowsOf } from "./timeline.ts";
import { isForMe } from "./unread.ts";
import { useCaptureKeys } from "./useCaptureKeys.ts";

const MAX_RECENT = 5;

export function FullscreenChat() {
  return usePlayer().fullscreen.value ? <Corner /> : null;
}

/** Its buttons have a corner of their own, since a phone's control bar has no room for them. */
function Corner() {
  const mayRead = useRoom().can("chat.read");
  const open = useSignal(false);
  const toggle = () => {
    open.value = !open.value;
  };
  return (
    <>
      <div class="screen-buttons">
        <ReactionPicker />
        <DanmakuSwitch />
        {mayRead && (
          <IconButton
            label={open.value ? t("Hide chat") : t("Show chat")}
            icon={open.value ? X : MessageSquare}
            onClick={toggle}
          />
        )}
      </div>
      {mayRead && (open.value ? <OpenChat /> : <RecentMessages />)}
    </>
  );
}

function OpenChat() {
  const panel = useRef<HTMLElement>(null);
  useCaptureKeys(panel);
  return (
    <section ref={panel} class="screen-chat" aria-label={t("Chat")}>
      <ChatPanel visible overPlayer />
    </section>
  );
}

/** Shows each new message for a few seconds. */
function RecentMessages() {
  const room = useRoom();
  const feed = useChatFeed();
  const entries = feed.entries.value;
  const seen = useRef(feed.resume?.after ?? 0).current;
  const rows = rowsOf(entries.filter(({ seq }) => seq > seen)).slice(-MAX_RECENT);
  return (
    <div class="passing" role="log" aria-label={t("New messages")}>
      {rows.map((row) => {
        if (row.kind !== "message" && row.kind !== "notes") return null;
        const event = row.kind === "message" ? row.message : row.notes.at(-1);
        if (!event) return null;
        const forMe = event.kind === "message" && isForMe(room, event);
        const scrolls = event.kind === "message" && danmaku.value && !forMe;
        const name = <bdi class="passing-name">{authorName(room, event.user)}</bdi>;
        return (
          <p
            key={`${row.seq} ${event.at}`}
            class={scrolls ? "visually-hidden" : undefined}
            data-for-me={forMe || undefined}
            style={{ "--hue": hueOf(event.user) }}
          >
            {event.kind === "message" ? (
              <>
                {name} <bdi>{withoutSpoilers(event.text)}</bdi>
              </>
            ) : (
              <span class="muted">{describeNote(event, name)}</span>
            )}
          </p>
        );
      })}
    </div>
  );
}
