// The rows of the chat that are not messages.
import { useSignal } from "@preact/signals";
import { Clapperboard, FastForward, LogIn, Pause, Play, Trash2 } from "lucide-preact";
import type { ChatNote } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { formatTimeOfDay } from "../ui/format.ts";
import { mayDelete } from "./Message.tsx";
import { type Arrival, authorName, describeNote } from "./timeline.ts";
import { arrivalName } from "./useArrivals.ts";

const NOTE_ICONS = { play: Play, pause: Pause, seek: FastForward, select: Clapperboard };
const list = new Intl.ListFormat("en");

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
          return (
            <p key={note.id} class="chat-note" title={formatTimeOfDay(note.at)}>
              <Icon size={13} aria-hidden="true" />
              <span>
                <bdi>{authorName(room, note.user)}</bdi> {describeNote(note)}
              </span>
              {mayDelete(room, note) && (
                <IconButton
                  class="message-action"
                  label={`Delete notes about ${authorName(room, note.user)}`}
                  title="Delete notes"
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
          {open.value ? "Hide" : `${notes.length - 1} earlier`}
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
        <i>{count === 1 ? "Message deleted" : `${count} messages deleted`}</i>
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
        <span>{who} arrived</span>
      </p>
    </div>
  );
}
