// The rows of the chat that are not messages.

import { useSignal } from "@preact/signals";
import { Clapperboard, FastForward, LogIn, Pause, Play, Trash2 } from "lucide-preact";
import { locale } from "../language/current.ts";
import { rich, t } from "../language/text.ts";
import type { ChatNote } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { formatTimeOfDay } from "../ui/format.ts";
import { mayDelete } from "./Message.tsx";
import { type Arrival, authorName, describeNote } from "./timeline.ts";
import { arrivalName } from "./useArrivals.ts";

const NOTE_ICONS = { play: Play, pause: Pause, seek: FastForward, select: Clapperboard };
const list = new Intl.ListFormat(locale);

interface NotesProps {
  notes: ChatNote[];
  /** Gets all of one person's notes in the run, since a flood would take too long one by one. */
  onDelete(notes: ChatNote[]): void;
  tabStop: boolean;
}

/** Shows the latest of a run of notes, and the rest on request. */
export function Notes({ notes, onDelete, tabStop }: NotesProps) {
  const room = useRoom();
  const open = useSignal(false);
  const toggle = () => {
    open.value = !open.value;
  };
  return (
    <div class="chat-notes">
      <div>
        {(open.value ? notes : notes.slice(-1)).map((note) => {
          const Icon = NOTE_ICONS[note.action];
          const name = authorName(room, note.user);
          return (
            <p key={note.id} class="chat-note" title={formatTimeOfDay(note.at)}>
              <Icon size={13} aria-hidden="true" />
              <span>{describeNote(note, <bdi>{name}</bdi>)}</span>
              {mayDelete(room, note) && (
                <IconButton
                  class="message-action"
                  label={t("Delete notes about {name}", { name })}
                  title={t("Delete notes")}
                  icon={Trash2}
                  tabIndex={tabStop && note === notes.at(-1) ? 0 : -1}
                  onClick={() => onDelete(notes.filter(({ user }) => user.id === note.user.id))}
                />
              )}
            </p>
          );
        })}
      </div>
      {notes.length > 1 && (
        <button type="button" aria-expanded={open.value} aria-live="off" onClick={toggle}>
          {open.value ? t("Hide") : t("notes::{count} earlier", { count: notes.length - 1 })}
        </button>
      )}
    </div>
  );
}

export function Deleted({ count }: { count: number }) {
  return (
    <div class="chat-notes">
      <p class="chat-note">
        <Trash2 size={13} aria-hidden="true" />
        <i>{t("{count, plural, one {Message deleted} other {# messages deleted}}", { count })}</i>
      </p>
    </div>
  );
}

export function Arrivals({ arrivals }: { arrivals: Arrival[] }) {
  const room = useRoom();
  const names = new Set(arrivals.flatMap(({ user }) => arrivalName(room, user) ?? []));
  if (names.size === 0) return null;
  const who = list
    .formatToParts(names)
    .map(({ type, value }, place) => (type === "element" ? <bdi key={place}>{value}</bdi> : value));
  return (
    <div class="chat-notes">
      <p class="chat-arrival" title={formatTimeOfDay(arrivals.at(-1)?.at ?? 0)}>
        <LogIn size={13} aria-hidden="true" />
        <span>
          {rich("{count, plural, one {{names} arrived} other {{names} arrived}}", {
            count: names.size,
            names: who,
          })}
        </span>
      </p>
    </div>
  );
}
