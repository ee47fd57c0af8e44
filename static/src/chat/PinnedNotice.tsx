import { ChevronDown, ChevronUp, Pin, PinOff } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { t } from "../language/text.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { remembered } from "../ui/remembered.ts";
import { toastError, toastWithAction } from "../ui/Toasts.tsx";
import { MessageText } from "./MessageText.tsx";
import { withoutSpoilers } from "./spoilers.ts";

/** The server's limit. A message is not cut to fit, which could reveal a spoiler. */
export const MAX_NOTICE_LENGTH = 500;

/** An empty text unpins. Either may replace what someone took care over, so it can be undone. */
export async function pin(room: RoomStore, text: string): Promise<void> {
  if ([...text].length > MAX_NOTICE_LENGTH) {
    throw new Error(
      t("Only a message of up to {max} characters can be pinned.", { max: MAX_NOTICE_LENGTH }),
    );
  }
  const before = room.observe("settings").value?.notice ?? "";
  await room.command("chat.pin", { text });
  const undo = () => room.command("chat.pin", { text: before });
  if (text !== before)
    toastWithAction(text ? t("Message pinned") : t("Notice unpinned"), t("Undo"), undo);
}

export function PinnedNotice({ onGone }: { onGone(): void }) {
  const room = useRoom();
  const notice = room.observe("settings").value?.notice;
  // The notice that was folded away, so that a new one opens.
  const folded = useMemo(() => remembered(`folded.${room.id}`, "", "sessionStorage"), [room]);
  if (!notice) return null;
  const open = folded.value !== notice;
  return (
    <section class="pinned" aria-label={t("Pinned notice")} aria-live="polite">
      <Pin size={14} aria-hidden="true" />
      <div class="pinned-text grow">
        {open ? (
          <MessageText key={notice} text={notice} />
        ) : (
          <p class="truncate muted" dir="auto">
            {withoutSpoilers(notice)}
          </p>
        )}
      </div>
      {room.can("chat.moderate") && (
        <IconButton
          label={t("Unpin")}
          icon={PinOff}
          onClick={() => pin(room, "").then(onGone, toastError)}
        />
      )}
      <IconButton
        label={open ? t("Collapse notice") : t("Expand notice")}
        icon={open ? ChevronUp : ChevronDown}
        aria-expanded={open}
        onClick={() => (folded.value = open ? notice : "")}
      />
    </section>
  );
}
