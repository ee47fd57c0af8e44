import { useSignal } from "@preact/signals";
import { ArrowDown, MessageSquare } from "lucide-preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import type { ChatMessage, ChatNote, Person } from "../net/protocol.ts";
import { PersonActions } from "../people/PersonActions.tsx";
import { usePlayer } from "../player/state.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Confirm } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { Empty } from "../ui/Page.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { useLasting } from "../ui/useLasting.ts";
import { useSubmit } from "../ui/useRequest.ts";
import { Composer } from "./Composer.tsx";
import { useChatFeed } from "./feed.ts";
import { loadEarlier } from "./history.ts";
import { moveAmongActions } from "./keyboard.ts";
import { NotificationSwitch } from "./MentionAlerts.tsx";
import { Message, type MessageActions, mayDelete, offersFor } from "./Message.tsx";
import { useOutbox } from "./outbox.ts";
import { PinnedNotice, pin } from "./PinnedNotice.tsx";
import { Arrivals, Deleted, Notes } from "./Rows.tsx";
import { useItemChanges } from "./SeekLink.tsx";
import { SlowMode } from "./SlowMode.tsx";
import { withoutSpoilers } from "./spoilers.ts";
import { Typists } from "./Typists.tsx";
import { authorName, describeNote, type Row, rowsOf, withArrivals } from "./timeline.ts";
import { UnsentRow } from "./UnsentRow.tsx";
import { useMarkRead } from "./unread.ts";
import { useArrivals } from "./useArrivals.ts";
import { useOriginals } from "./useOriginals.tsx";
import { useScroll } from "./useScroll.ts";

type Deletable = ChatMessage | ChatNote;

/** Most messages are in the history sooner than this, and should not flash as waiting. */
const WAITING_SHOWN_AFTER_MS = 400;
/** When messages come very fast, only the rows in view are drawn, until the reader scrolls up. */
const FLOOD_ROWS = 30;

export function ChatPanel({ visible, overPlayer }: { visible: boolean; overPlayer?: boolean }) {
  const room = useRoom();
  const feed = useChatFeed();
  const outbox = useOutbox();
  const entries = feed.entries.value;
  const arrivals = useArrivals();
  const rows = withArrivals(rowsOf(entries), arrivals);
  const outgoing = outbox.messages.value;
  const slow = useLasting(
    outgoing.some(({ error }) => !error),
    WAITING_SHOWN_AFTER_MS,
  );
  const unsent = outgoing.filter(({ error }) => error || slow);
  const flooding = feed.flooding.value;
  const content = useMemo(() => ({}), [entries, arrivals, outgoing, slow, flooding]);
  const { log, following, onScroll, follow, show } = useScroll(content, visible);
  const fullscreen = usePlayer().fullscreen.value;
  const showing = visible && (overPlayer || !fullscreen);
  const readingBack = showing && !following;
  useLayoutEffect(() => (readingBack ? feed.hold() : undefined), [readingBack]);
  useMarkRead(showing);
  useItemChanges();

  const box = useRef<HTMLTextAreaElement>(null);
  const toDelete = useSignal<Deletable[]>([]);
  const toManage = useSignal<Person | undefined>(undefined);
  const originals = useOriginals(log, show);
  const ask = (events: Deletable[]) => {
    toDelete.value = events;
  };
  const actions = useMemo<MessageActions>(
    () => ({
      reply: ({ id, user }, seq) => {
        outbox.reply.value = { id, seq, user: user.id };
        box.current?.focus();
      },
      pin: ({ text }) => pin(room, text).catch(toastError),
      manage: ({ user }) => (toManage.value = user),
      remove: (message) => ask([message]),
      goTo: (reference) => originals.goTo(reference).catch(toastError),
    }),
    [room],
  );
  const earlier = useSubmit(async () => {
    await loadEarlier(room);
    // The button goes, and the focus would be lost with it.
    if (!feed.more.value) log.current?.focus();
  });

  const lastWithButtons = rows.findLast((row) => {
    if (row.kind === "notes") return row.notes.slice(-1).some((note) => mayDelete(room, note));
    return row.kind === "message" && offersFor(room, row.message).length > 0;
  });
  const draw = (row: Row) => {
    const tabStop = row === lastWithButtons;
    if (row.kind === "deleted") return <Deleted key={row.seq} count={row.count} />;
    if (row.kind === "arrivals") return <Arrivals key={row.seq} arrivals={row.arrivals} />;
    if (row.kind === "notes") {
      return <Notes key={row.seq} notes={row.notes} onDelete={ask} tabStop={tabStop} />;
    }
    return <Message key={row.seq} {...row} actions={actions} tabStop={tabStop} />;
  };
  const focusLog = () => log.current?.focus();
  return (
    <>
      {(overPlayer || !fullscreen) && <PinnedNotice onGone={focusLog} />}
      <div
        ref={log}
        class="panel-list chat-log"
        role="log"
        aria-label={t("Chat history")}
        aria-live={following && !flooding ? "polite" : "off"}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
        tabIndex={0}
        onScroll={onScroll}
        onKeyDown={moveAmongActions}
      >
        {feed.more.value && (
          <Button tone="quiet" class="chat-earlier" onClick={earlier.onSubmit}>
            {earlier.busy ? t("Loading…") : t("Show earlier messages")}
          </Button>
        )}
        <FormError message={earlier.error} />
        {entries.length + unsent.length === 0 && (
          <Empty icon={MessageSquare} title={t("No messages yet")}>
            {t("What you write here reaches everyone in the room.")}
          </Empty>
        )}
        {(flooding && !readingBack ? rows.slice(-FLOOD_ROWS) : rows).map(draw)}
        {unsent.map((message) => (
          <UnsentRow
            key={message.id}
            message={message}
            onHandled={() => (box.current ?? log.current)?.focus()}
          />
        ))}
      </div>
      <div class="chat-latest" hidden={following}>
        <Button icon={ArrowDown} onClick={follow}>
          {t("Latest messages")}
        </Button>
      </div>
      <div class="chat-foot">
        <Composer box={box} onSend={follow} />
        <div class="chat-status row">
          {room.can("chat.send") && <SlowMode />}
          <Typists />
          <NotificationSwitch />
        </div>
      </div>
      <ConfirmDeletion events={toDelete.value} onClose={() => ask([])} onDone={focusLog} />
      {toManage.value && (
        <PersonActions person={toManage.value} onClose={() => (toManage.value = undefined)} />
      )}
      {originals.dialog}
    </>
  );
}

function ConfirmDeletion(props: { events: Deletable[]; onClose(): void; onDone(): void }) {
  const room = useRoom();
  const { events } = props;
  const latest = events.at(-1);
  if (!latest) return null;
  const remove = async () => {
    for (const { id } of events) await room.command("chat.delete", { message: id });
    props.onDone();
  };
  const single = latest.kind === "message" ? t("Delete this message?") : t("Delete this note?");
  const several = t("{count, plural, one {Delete this note?} other {Delete these # notes?}}", {
    count: events.length,
  });
  return (
    <Confirm
      title={events.length > 1 ? several : single}
      action={t("Delete")}
      onConfirm={() => remove().catch(toastError)}
      onClose={props.onClose}
    >
      {events.length > 1
        ? t("They disappear for everyone, and cannot be brought back.")
        : t("It disappears for everyone, and cannot be brought back.")}
      <span class="chat-quote" dir={latest.kind === "message" ? "auto" : undefined}>
        {latest.kind === "message"
          ? withoutSpoilers(latest.text)
          : describeNote(latest, <bdi>{authorName(room, latest.user)}</bdi>)}
      </span>
    </Confirm>
  );
}
