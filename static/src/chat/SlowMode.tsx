import { Timer } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { useRoom } from "../room/store.ts";
import { count, formatPosition } from "../ui/format.ts";
import { TOO_SOON, useOutbox } from "./outbox.ts";
import { useCountdown } from "./useCountdown.ts";
import { useNewMessages } from "./useNewMessages.ts";

export function SlowMode() {
  const room = useRoom();
  const outbox = useOutbox();
  const { slowMode, readyAt, refusal } = outbox;
  // From another tab or device too.
  useNewMessages(({ user, at }) => {
    if (user.id === room.observe("me").value?.user) outbox.noteSent(at);
  });
  const seconds = useCountdown(readyAt);
  useEffect(() => {
    if (seconds === 0 && refusal.value === TOO_SOON) refusal.value = undefined;
  }, [seconds]);
  if (!slowMode) return null;
  return (
    <p class="slow-mode row" role="timer" data-waiting={seconds > 0}>
      <Timer size={14} aria-hidden="true" />
      {seconds
        ? `Slow mode: send again in ${formatPosition(seconds)}.`
        : `Slow mode: one message every ${slowMode % 60 ? count(slowMode, "second") : count(slowMode / 60, "minute")}.`}
    </p>
  );
}
