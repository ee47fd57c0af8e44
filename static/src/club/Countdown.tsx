// The countdown to a scheduled start, in place of the picture.

import { signal, useSignal } from "@preact/signals";
import { Volume2 } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import type { Start } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { useSecondsUntil } from "../room/useSecondsUntil.ts";
import { Button } from "../ui/Button.tsx";
import { showPoll } from "./PollCard.tsx";
import { CalendarLink, useStart } from "./start.tsx";
import { formatLeft, formatMoment } from "./time.ts";
import { usePoll } from "./usePoll.ts";

/** For this long it shows whatever else is on, so that the change of film surprises nobody. */
const LAST_SECONDS = 10;

/** The time of the start whose countdown this page has hidden. */
export const hiddenStartAt = signal<number | undefined>(undefined);

export function Countdown() {
  const start = useStart();
  return start && !start.problem ? <Screen start={start} /> : null;
}

function Screen({ start }: { start: Start }) {
  const playback = useRoom().observe("playback").value;
  const seconds = useSecondsUntil(start.at);
  const watching = Boolean(playback?.playing || playback?.wait);
  // Next week's start must not cover tonight's film, even while that is paused.
  useEffect(() => {
    if (watching) hiddenStartAt.value = start.at;
  }, [watching, start.at]);
  const imminent = seconds <= LAST_SECONDS;
  const poll = usePoll();
  // On a phone, a poll would hide the last seconds and then the film.
  useEffect(() => {
    if (imminent && poll) showPoll(poll, false);
  }, [imminent, poll?.id]);
  if (!imminent && (watching || hiddenStartAt.value === start.at)) return null;
  return (
    <section class="player-status countdown" aria-label={t("Scheduled start")}>
      <div class="player-status-message">
        <div role="status">
          <h2 dir="auto">{start.title}</h2>
          <p class="muted">{t("Starts on {date}", { date: formatMoment(start.at) })}</p>
        </div>
        <div class="countdown-left" role="timer">
          {seconds ? formatLeft(seconds) : t("Starting…")}
        </div>
        <div class="row player-status-actions">
          <SoundOffer />
          {!imminent && <CalendarLink />}
          {!imminent && (
            <Button tone="quiet" onClick={() => (hiddenStartAt.value = start.at)}>
              {t("Hide countdown")}
            </Button>
          )}
        </div>
      </div>
    </section>
  );
}

/** A browser plays sound by itself only on a page that has been clicked. Any click will do. */
function SoundOffer() {
  const clicked = useSignal(false);
  if (clicked.value || navigator.userActivation?.hasBeenActive) return null;
  return (
    <Button tone="primary" icon={Volume2} onClick={() => (clicked.value = true)}>
      {t("Start with sound")}
    </Button>
  );
}
