import { signal, useSignal } from "@preact/signals";
import { Trash2 } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { isOwn } from "../accounts/session.ts";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { Item, SubtitleTrack, SubtitleUploaders } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { UploadForm } from "./UploadForm.tsx";

/** The item whose subtitles are being changed. It stays the same if the room moves on meanwhile. */
export const managing = signal<string | undefined>(undefined);

function close(): void {
  managing.value = undefined;
}

export function ManageDialog() {
  useEffect(() => close, []);
  return managing.value ? <Manage media={managing.value} /> : null;
}

function Manage({ media }: { media: string }) {
  const room = useRoom();
  const current = room.observe("playback").value?.item;
  const items = room.observe("playlist").value?.items ?? (current ? [current] : []);
  const item = items.find(({ id }) => id === media);
  return (
    <Dialog title={t("Subtitles for everyone")} onClose={close}>
      {item && items.length > 1 && (
        <label class="field subtitle-field">
          <span>{t("item::For")}</span>
          <select
            class="input"
            value={media}
            onChange={({ currentTarget }) => {
              managing.value = currentTarget.value;
            }}
          >
            {items.map(({ id, title }) => (
              <option key={id} value={id}>
                {title}
              </option>
            ))}
          </select>
        </label>
      )}
      {item ? <Tracks item={item} /> : <p class="muted">{t("That item has gone.")}</p>}
      {item && room.can("playlist.add") && <UploadForm media={media} onDone={close} />}
    </Dialog>
  );
}

function Tracks({ item }: { item: Item }) {
  const room = useRoom();
  const tracks = item.subtitles;
  const uploaders = useSignal<SubtitleUploaders["added_by"]>({});
  const asking = useSignal("");
  useEffect(() => {
    api("GET /api/rooms/{room}/media/{media}/subtitles", { room: room.id, media: item.id }).then(
      ({ added_by }) => {
        uploaders.value = { ...uploaders.value, ...added_by };
      },
      toastError,
    );
  }, [item.id, tracks.length]);

  const me = room.observe("me").value?.user;
  const mayRemove = ({ id }: SubtitleTrack) =>
    room.can("playlist.manage") || isOwn(item.added_by, me) || isOwn(uploaders.value[id], me);
  // The first press asks and the second removes. It stays one button, so the focus stays on it.
  const press = ({ id }: SubtitleTrack) => {
    if (asking.value !== id) asking.value = id;
    else room.command("subtitles.remove", { media: item.id, track: id }).catch(toastError);
  };
  if (tracks.length === 0) return null;
  return (
    <ul class="subtitle-tracks" aria-label={t("Tracks")}>
      {tracks.map((track) => (
        <li key={track.id} class="row">
          <bdi class="truncate grow">{track.label}</bdi>
          {mayRemove(track) && (
            <Button
              tone={asking.value === track.id ? "danger" : "quiet"}
              icon={Trash2}
              aria-label={
                asking.value === track.id
                  ? t("Really remove {title}", { title: track.label })
                  : t("Remove {title}", { title: track.label })
              }
              onClick={() => press(track)}
            >
              {asking.value === track.id ? t("Really remove") : t("Remove")}
            </Button>
          )}
        </li>
      ))}
    </ul>
  );
}
