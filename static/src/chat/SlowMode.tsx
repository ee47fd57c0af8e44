import { Timer } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { useSecondsUntil } from "../room/useSecondsUntil.ts";
import { formatPosition } from "../ui/format.ts";
import { TOO_SOON, useOutbox } from "./outbox.ts";
import { useNewMessages } from "./useNewMessages.ts";

export function SlowMode() {
  const room = useRoom();
  const outbox = useOutbox();
  const { slowMode, readyAt, refusal } = outbox;
  // From another tab or device too.
  useNewMessages(({ user, at }) => {
    if (user.id === room.observe("me").value?.user) outbox.noteSent(at);
  });
  const seconds = useSecondsUntil(readyAt);
  useEffect(() => {
    if (seconds === 0 && refusal.value === TOO_SOON) refusal.value = undefined;
  }, [seconds]);
  if (!slowMode) return null;
  return (
    <p class="slow-mode row" role="timer" data-waiting={seconds > 0}>
      <Timer size={14} aria-hidden="true" />
      {seconds
        ? t("Slow mode: send again in {duration}.", { duration: formatPosition(seconds) })
        : describePace(slowMode)}
    </p>
  );
}

function describePace(seconds: number): string {
  return seconds % 60
    ? t("Slow mode: one message every {seconds, plural, one {# second} other {# seconds}}.", {
        seconds,
      })
    : t("Slow mode: one message every {minutes, plural, one {# minute} other {# minutes}}.", {
        minutes: seconds / 60,
      });
}
