import { useSignal } from "@preact/signals";
import { type LucideIcon, Pin, Reply, Trash2, UserCog } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { isOwn } from "../accounts/session.ts";
import { locale } from "../language/current.ts";
import { t } from "../language/text.ts";
import type { ChatMessage, ChatNote } from "../net/protocol.ts";
import { RoleBadge } from "../people/RoleBadge.tsx";
import { mayManage } from "../people/roles.tsx";
import { type RoomStore, useRoom } from "../room/store.ts";
import { Avatar } from "../ui/Avatar.tsx";
import { firstCharacters } from "../ui/characters.ts";
import { formatTimeOfDay, isToday } from "../ui/format.ts";
import type { Reference } from "./history.ts";
import { MessageText } from "./MessageText.tsx";
import { Quote } from "./Quote.tsx";
import { withoutSpoilers } from "./spoilers.ts";
import { isForMe } from "./unread.ts";

const dayAndMonth = new Intl.DateTimeFormat(locale, { day: "numeric", month: "short" });

/** What can be done from a message. It is one object for as long as the panel lasts. */
export interface MessageActions {
  reply(message: ChatMessage, seq: number): void;
  pin(message: ChatMessage): void;
  manage(message: ChatMessage): void;
  remove(message: ChatMessage): void;
  goTo(reference: Reference): void;
}

interface MessageProps {
  seq: number;
  message: ChatMessage;
  continues: boolean;
  /** Whether Tab stops at its last button. The arrow keys reach the others. */
  tabStop: boolean;
  actions: MessageActions;
}

export function mayDelete(room: RoomStore, { user }: ChatMessage | ChatNote): boolean {
  return isOwn(user.id, room.observe("me").value?.user) || room.can("chat.moderate");
}

type Offer = [action: Exclude<keyof MessageActions, "goTo">, LucideIcon, string, label: string];

/** The buttons that this member gets on a message, each with its tooltip and its spoken name. */
export function offersFor(room: RoomStore, message: ChatMessage): Offer[] {
  const { name, id } = message.user;
  const start = firstCharacters(withoutSpoilers(message.text), 40);
  const mine = isOwn(id, room.observe("me").value?.user);
  const offers: (Offer | false)[] = [
    room.can("chat.send") && [
      "reply",
      Reply,
      t("Reply"),
      t("Reply to {name}: {start}", { name, start }),
    ],
    room.can("chat.moderate") && [
      "pin",
      Pin,
      t("Pin message"),
      t("Pin message from {name}: {start}", { name, start }),
    ],
    !mine &&
      mayManage(room, message.role ?? "viewer") && [
        "manage",
        UserCog,
        t("Moderate this person"),
        t("Moderate {name}", { name }),
      ],
    mayDelete(room, message) && [
      "remove",
      Trash2,
      t("Delete message"),
      t("Delete message from {name}: {start}", { name, start }),
    ],
  ];
  return offers.filter((offer) => offer !== false);
}

/** Hundreds are shown, so one is drawn again only when something about it changes. */
export function Message(props: MessageProps) {
  return useMemo(() => <Drawn {...props} />, [props.message, props.continues, props.tabStop]);
}

function Drawn({ seq, message, continues, tabStop, actions }: MessageProps) {
  const room = useRoom();
  const { id, user, at, text, role, bot, reply_to } = message;
  const forMe = useMemo(() => isForMe(room, message), [message]);
  const offers = offersFor(room, message);
  // Icons would be most of the page's elements, so a message gets its own when they can be seen.
  const touched = useSignal(false);
  const touch = () => (touched.value = true);
  return (
    <div
      class={continues ? "message message-continues" : "message"}
      data-id={id}
      data-for-me={forMe || undefined}
      // A tap gives it the focus, which shows its buttons.
      tabIndex={-1}
      onPointerEnter={touch}
      onFocusIn={touch}
    >
      {!continues && <Avatar user={user} />}
      <div class="message-body">
        <p class={continues ? "visually-hidden" : "message-heading"}>
          <bdi>{user.name}</bdi> <RoleBadge role={role} bot={bot} /> <Time at={at} />
          {forMe && <span class="visually-hidden"> {t("(mentions you)")}</span>}
        </p>
        {reply_to && <Quote reference={reply_to} onClick={() => actions.goTo(reply_to)} />}
        <MessageText text={text} message={message} />
      </div>
      {offers.length > 0 && (
        <div class="message-actions" aria-live="off">
          {offers.map(([action, Icon, title, label], place) => (
            <button
              key={action}
              type="button"
              class="button button-quiet button-icon message-action"
              title={title}
              aria-label={label}
              tabIndex={tabStop && place === offers.length - 1 ? 0 : -1}
              onClick={() => actions[action](message, seq)}
            >
              {touched.value && <Icon aria-hidden="true" />}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

function Time({ at }: { at: number }) {
  const time = formatTimeOfDay(at);
  return (
    <time dateTime={new Date(at).toISOString()}>
      {isToday(at) ? time : t("{day}, {time}", { day: dayAndMonth.format(at), time })}
    </time>
  );
}
