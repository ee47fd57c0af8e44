// What members are told about attendance and a scheduled start: before joining, and in the room.

import { CalendarClock, CalendarX, ClipboardList, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { rich, t } from "../language/text.ts";
import type { Start } from "../net/protocol.ts";
import { type JoinPreview, useRoom } from "../room/store.ts";
import { useSecondsUntil } from "../room/useSecondsUntil.ts";
import { toast } from "../ui/Toasts.tsx";
import { hiddenStartAt } from "./Countdown.tsx";
import { CalendarLink, PROBLEMS, useStart } from "./start.tsx";
import { formatLeft, formatMoment } from "./time.ts";

const KEPT = t("Attendance is kept.");
const MEANING = t("Hosts can see when you are here and for how long.");

export function JoinNotes({ room }: { room: JoinPreview }) {
  return (
    <>
      {room.starts_at && (
        <Note icon={CalendarClock}>
          {t("Starts on {date}", { date: formatMoment(room.starts_at) })}
        </Note>
      )}
      {room.attendance && <AttendanceNote />}
    </>
  );
}

export function ClubNotes() {
  const room = useRoom();
  const attendance = room.observe("settings").value?.attendance;
  const start = useStart();
  const before = useRef(attendance);
  useEffect(() => {
    // The note itself is out of sight in full screen.
    if (attendance && before.current === false) toast(`${KEPT} ${MEANING}`);
    before.current = attendance;
  }, [attendance]);
  return (
    <div class="club-notes">
      {start?.problem && <Note icon={CalendarX}>{PROBLEMS[start.problem]}</Note>}
      {start && !start.problem && hiddenStartAt.value === start.at && <StartNote start={start} />}
      {attendance && <AttendanceNote />}
    </div>
  );
}

function AttendanceNote() {
  return (
    <Note icon={ClipboardList}>
      {KEPT} <span class="club-detail">{MEANING}</span>
    </Note>
  );
}

/** In place of the countdown. */
function StartNote({ start }: { start: Start }) {
  const playback = useRoom().observe("playback").value;
  const left = formatLeft(useSecondsUntil(start.at));
  return (
    <Note icon={CalendarClock}>
      <span title={formatMoment(start.at)}>
        {rich("<bdi>{title}</bdi> starts in {duration}.", { title: start.title, duration: left })}
      </span>{" "}
      {!(playback?.playing || playback?.wait) && (
        <button type="button" onClick={() => (hiddenStartAt.value = undefined)}>
          {t("Show countdown")}
        </button>
      )}{" "}
      <CalendarLink inline />
    </Note>
  );
}

export function Note({ icon: Icon, children }: { icon: LucideIcon; children: ComponentChildren }) {
  return (
    <div class="club-note row small muted">
      <Icon size={16} aria-hidden="true" />
      <p class="club-text">{children}</p>
    </div>
  );
}
