import { t } from "../language/text.ts";
import type { Me } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { useSecondsUntil } from "../room/useSecondsUntil.ts";
import { formatDateTime, formatPosition } from "../ui/format.ts";

type Reason = NonNullable<Me["muted"]>["reason"];

const REASONS: Record<Reason, string> = {
  muted: t("A host has muted you. You can read the chat, but not write in it."),
  timeout: t("A host has given you a timeout."),
  newcomer_wait: t("Newcomers wait a little before they write here."),
  newcomer_approval: t("Newcomers can write here once a host approves them."),
};
/** A longer wait is easier to read as a date. */
const MAX_COUNTDOWN_SECONDS = 24 * 3600;

/** Stands in the box's place, for someone who may not write. Their draft is kept. */
export function Muted() {
  const muted = useRoom().observe("me").value?.muted;
  return (
    <div class="panel-bar composer-muted muted small">
      <p role="status">
        {muted ? REASONS[muted.reason] : t("You can read the chat, but not write in it.")}
      </p>
      {muted?.until ? <Countdown until={muted.until} /> : null}
    </div>
  );
}

function Countdown({ until }: { until: number }) {
  const seconds = useSecondsUntil(until);
  if (seconds > MAX_COUNTDOWN_SECONDS)
    return <p>{t("You can write from {date}.", { date: formatDateTime(until) })}</p>;
  return (
    <p role="timer">
      {seconds
        ? t("You can write in {duration}.", { duration: formatPosition(seconds) })
        : t("You can write in a moment.")}
    </p>
  );
}
