// Tells a member who is looking elsewhere that they were mentioned.

import { useSignalEffect } from "@preact/signals";
import { Bell, BellOff } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import type { ChatMessage } from "../net/protocol.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { firstCharacters } from "../ui/characters.ts";
import { remembered } from "../ui/remembered.ts";
import { toast } from "../ui/Toasts.tsx";
import { useChatFeed } from "./feed.ts";
import { withoutSpoilers } from "./spoilers.ts";
import { isForMe, useUnread } from "./unread.ts";
import { useNewMessages } from "./useNewMessages.ts";

/** Someone who mentions you in a flood gets no more notifications than this allows. */
const PAUSE_MS = 5_000;
const MAX_CHARACTERS = 200;

const possible = isSecureContext && "Notification" in window;
const wanted = remembered("notifications", false);
const isOn = () => possible && wanted.value && Notification.permission === "granted";

export function NotificationSwitch() {
  if (!possible) return null;
  const toggle = async () => {
    const turningOn = !isOn();
    wanted.value = false;
    if (!turningOn) return;
    wanted.value = (await Notification.requestPermission()) === "granted";
    if (wanted.value)
      toast(t("You will be notified of mentions while this tab is in the background."));
    else toast(t("Your browser does not allow notifications from this site."), "error");
  };
  return (
    <IconButton
      class="chat-switch"
      label={t("Notify me of mentions")}
      icon={isOn() ? Bell : BellOff}
      aria-pressed={isOn()}
      onClick={toggle}
    />
  );
}

export function MentionAlerts() {
  const room = useRoom();
  const feed = useChatFeed();
  const unread = useUnread();
  const latest = useRef<{ id: string; at: number; notification?: Notification }>(undefined);
  useNewMessages((message) => {
    if (!isForMe(room, message)) return;
    unread.add(message.id);
    const at = performance.now();
    if (!document.hidden || !isOn() || at - (latest.current?.at ?? -Infinity) < PAUSE_MS) return;
    latest.current?.notification?.close();
    latest.current = { id: message.id, at, notification: notify(room, message) };
  });
  useSignalEffect(() => {
    const deleted = feed.deleted.value;
    const left = unread.ids.value.filter((id) => !deleted.has(id));
    if (left.length < unread.ids.value.length) unread.ids.value = left;
    if (latest.current && !left.includes(latest.current.id)) latest.current.notification?.close();
  });
  useEffect(() => () => latest.current?.notification?.close(), []);
  return null;
}

function notify(room: RoomStore, { id, user, text }: ChatMessage): Notification | undefined {
  try {
    // With one tag, several tabs on the room show it once.
    const notification = new Notification(t("{name} mentioned you", { name: user.name }), {
      body: firstCharacters(withoutSpoilers(text), MAX_CHARACTERS),
      tag: `${room.id}.${id}`,
    });
    notification.onclick = () => window.focus();
    return notification;
  } catch {
    // Chrome on Android shows them only for a service worker.
    return undefined;
  }
}
