// What shows over the picture while the room waits: for buffering, a ready check or a countdown.
import { Check } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { isolated, rich, t } from "../language/text.ts";
import type { Playback, Readiness, Wait } from "../net/protocol.ts";
import { usePlayer } from "../player/state.ts";
import { useRoom } from "../room/store.ts";
import { useSecondsUntil } from "../room/useSecondsUntil.ts";
import { Button } from "../ui/Button.tsx";
import { formatList } from "../ui/format.ts";
import { toastError } from "../ui/Toasts.tsx";
import { useLasting } from "../ui/useLasting.ts";
import { RoomNotes, Troubles } from "./RoomNotes.tsx";
import { confirmReady, hasConfirmed, Reporter } from "./reporter.ts";
import { MAX_NAMES } from "./trouble.ts";

/** Most waits are over sooner than anyone could read about them. */
const QUIET_MS = 600;

type Props = { playback: Playback; wait: Wait };

export function WaitOverlay() {
  const room = useRoom();
  const player = usePlayer();
  useEffect(() => new Reporter(room, player).start(), [room, player]);
  room.observe("readiness");
  const playback = room.observe("playback").value;
  const wait = playback?.wait;
  const Stage =
    wait && { buffering: Buffering, ready_check: ReadyCheck, countdown: Countdown }[wait.kind];
  // The region is always there, or screen readers would miss what appears in it.
  return (
    <div class="wait" aria-live="polite">
      {!wait && <Troubles />}
      {playback && <RoomNotes playback={playback} />}
      {playback && wait && Stage && <Stage playback={playback} wait={wait} />}
    </div>
  );
}

function Buffering({ playback, wait }: Props) {
  const { tally, late } = useReadiness(playback);
  const choosing = tally?.late.every(({ id }) =>
    tally.troubles.some((viewer) => viewer.id === id && viewer.trouble === "no_copy"),
  );
  const seconds = useSecondsUntil(wait.until);
  if (!useLasting(true, QUIET_MS)) return null;
  return (
    <div class="wait-banner row">
      <span class="spinner" aria-hidden="true" />
      <p class="grow">
        {!late
          ? t("Waiting for everyone to load")
          : choosing
            ? t("Waiting for {people} to choose the file", { people: late })
            : t("Waiting for {people}", { people: late })}
      </p>
      <span class="wait-seconds" aria-hidden="true">
        {t("{seconds} s", { seconds })}
      </span>
      <Control command="playback.play" label={t("Start now")} playback={playback} />
    </div>
  );
}

function ReadyCheck({ playback, wait }: Props) {
  const room = useRoom();
  const { tally, late } = useReadiness(playback);
  const seconds = useSecondsUntil(wait.until);
  const confirmed = hasConfirmed(room, playback.cue);
  const card = useRef<HTMLElement>(null);
  useEffect(() => {
    // Take the focus only if nothing has it, so that nobody's typing is interrupted.
    if (document.activeElement === document.body) card.current?.querySelector("button")?.focus();
  }, []);
  return (
    <section ref={card} class="wait-card" aria-label={t("Ready check")}>
      <h2>{confirmed ? t("You are ready") : t("Ready to watch?")}</h2>
      {tally && (
        <>
          <progress aria-hidden="true" max={tally.players} value={tally.ready} />
          <p class="muted small truncate">
            {late
              ? t("{ready} of {players} ready. Waiting for {people}", {
                  ready: tally.ready,
                  players: tally.players,
                  people: late,
                })
              : t("{ready} of {players} ready", { ready: tally.ready, players: tally.players })}
          </p>
        </>
      )}
      <div class="row">
        <Button
          tone={confirmed ? "plain" : "primary"}
          icon={confirmed ? Check : undefined}
          aria-pressed={confirmed}
          onClick={() => confirmReady(room, playback.cue)}
        >
          {t("I'm ready")}
        </Button>
        <Control command="playback.play" label={t("Start now")} playback={playback} />
        <Control command="playback.pause" label={t("Cancel")} playback={playback} />
      </div>
      <p class="wait-seconds" aria-hidden="true">
        {t("Starts anyway in {seconds} s", { seconds })}
      </p>
    </section>
  );
}

function Countdown({ wait }: Props) {
  const seconds = Math.max(1, useSecondsUntil(wait.until));
  return (
    <p class="wait-countdown">
      {rich("<unseen>Starting in </unseen>{seconds}", {
        seconds,
        unseen: (words) => <span class="visually-hidden">{words}</span>,
      })}
    </p>
  );
}

function Control(props: {
  command: "playback.play" | "playback.pause";
  label: string;
  playback: Playback;
}) {
  const room = useRoom();
  if (!room.can("playback.control")) return null;
  const send = () =>
    room.command(props.command, { media: props.playback.media ?? "" }).catch(toastError);
  return (
    <Button tone={props.command === "playback.play" ? "plain" : "quiet"} onClick={send}>
      {props.label}
    </Button>
  );
}

function useReadiness({ cue }: Playback) {
  const room = useRoom();
  const latest = room.observe("readiness").value;
  const tally = latest?.cue === cue && latest.players > 0 ? latest : undefined;
  return { tally, late: describeLate(tally, room.observe("me").value?.user) };
}

/** Whom the room waits for, as in "you, Ann, and 4 others". Empty if that is not known. */
function describeLate(tally: Readiness | undefined, me: string | undefined): string {
  if (!tally) return "";
  const others = tally.late.filter(({ id }) => id !== me);
  const names = others.map(({ name }) => isolated(name));
  const shown = (others.length < tally.late.length ? [t("awaited::you"), ...names] : names).slice(
    0,
    MAX_NAMES,
  );
  const rest = tally.players - tally.ready - shown.length;
  const more = t("{rest, plural, one {# other} other {# others}}", { rest });
  return formatList(rest > 0 ? [...shown, more] : shown);
}
