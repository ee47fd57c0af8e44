import { computed, type ReadonlySignal, signal, useComputed } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { t } from "../language/text.ts";
import type { ChatMessage } from "../net/protocol.ts";
import { Gestures } from "../player/gestures.ts";
import { usePlayer } from "../player/state.ts";
import { perRoom } from "../room/perRoom.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { ChatFeed } from "./feed.ts";
import { isAbout } from "./times.ts";

class ItemChanges {
  /** The cluster's time of the last change that this page saw, or that a note in the chat tells of. */
  readonly latest: ReadonlySignal<number>;

  constructor(room: RoomStore) {
    const seen = signal(0);
    let media: string | null | undefined;
    room.observe("playback").subscribe((playback) => {
      if (!playback) return;
      if (media !== undefined && media !== playback.media) seen.value = playback.at;
      media = playback.media;
    });
    const { entries } = room.events("chat", ChatFeed);
    this.latest = computed(() => {
      const note = entries.value.findLast(
        ({ data }) => data.kind === "playback" && data.action === "select",
      );
      return Math.max(seen.value, note?.data.at ?? 0);
    });
  }
}

/** The panel calls it too, so that changes are noticed before any time is written. */
export const useItemChanges = perRoom(ItemChanges);

/** A time in a message: a button for someone who may go there, and otherwise text. */
export function SeekLink(props: { text: string; seconds: number; message: ChatMessage }) {
  const { text, seconds, message } = props;
  const room = useRoom();
  const player = usePlayer();
  const changes = useItemChanges();
  const gestures = useMemo(() => new Gestures(room, player), [room, player]);
  const usable = useComputed(() => {
    const media = room.observe("playback").value?.media;
    if (!media || !isAbout(message, media, changes.latest.value)) return false;
    return gestures.seekable && seconds <= (gestures.duration ?? 0);
  });
  if (!usable.value) return text;
  return (
    <button
      type="button"
      class="seek-link"
      dir="ltr"
      title={t("Jump to {position} for everyone", { position: text })}
      onClick={() => gestures.seek(seconds)}
    >
      {text}
    </button>
  );
}
