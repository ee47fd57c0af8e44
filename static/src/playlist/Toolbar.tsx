import { Download, ListPlus, Repeat, Repeat1, Shuffle, Trash2 } from "lucide-preact";
import { t } from "../language/text.ts";
import { apiUrl } from "../net/http.ts";
import { WaitSetting } from "../readiness/WaitControls.tsx";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { ConfirmButton } from "../ui/Dialog.tsx";

import { toast, toastError } from "../ui/Toasts.tsx";
import { useFilePicker } from "../ui/useFilePicker.tsx";
import { useAdding } from "./adding.tsx";
import { offerUndo } from "./undo.ts";

const REPEATS = {
  off: { label: t("Repeat: off"), next: "all" },
  all: { label: t("Repeat: the whole list"), next: "one" },
  one: { label: t("Repeat: this item"), next: "off" },
} as const;

export function Toolbar({ items }: { items: number }) {
  const room = useRoom();
  const addList = useAdding();
  const picker = useFilePicker(([file]) => addList(file), { accept: ".m3u,.m3u8,.txt" });
  const manage = room.can("playlist.manage");
  const shuffle = () =>
    room.command("playlist.shuffle", {}).then(() => toast(t("Shuffled")), toastError);
  return (
    <div class="playlist-tools">
      <RepeatButton />
      {manage && (
        <IconButton label={t("Shuffle")} icon={Shuffle} disabled={items < 2} onClick={shuffle} />
      )}
      {room.can("playback.control") && <WaitSetting />}
      <span class="grow" />
      {room.can("playlist.add") && (
        <>
          <IconButton label={t("Import an M3U list")} icon={ListPlus} onClick={picker.open} />
          {picker.input}
        </>
      )}
      {items > 0 && (
        <a
          class="button button-quiet button-icon"
          aria-label={t("Export as M3U")}
          title={t("Export as M3U")}
          href={apiUrl("GET /api/rooms/{room}/playlist/m3u", { room: room.id }).href}
          download={`${room.observe("settings").value?.name ?? t("Playlist")}.m3u`}
        >
          <Download size={19} aria-hidden="true" />
        </a>
      )}
      {manage && <ClearButton items={items} />}
    </div>
  );
}

function RepeatButton() {
  const room = useRoom();
  const repeat = room.observe("playback").value?.repeat ?? "off";
  const { label, next } = REPEATS[repeat];
  const cycle = () =>
    room
      .command("playback.options", { repeat: next })
      .then(() => toast(REPEATS[next].label), toastError);
  return (
    <IconButton
      class={repeat === "off" ? "" : "tool-on"}
      label={label}
      icon={repeat === "one" ? Repeat1 : Repeat}
      disabled={!room.can("playback.control")}
      data-repeatable
      onClick={cycle}
    />
  );
}

function ClearButton({ items }: { items: number }) {
  const room = useRoom();
  return (
    <ConfirmButton
      iconButton={{ label: t("Clear the playlist"), icon: Trash2, disabled: !items }}
      question={t("Clear the playlist?")}
      action={t("Clear")}
      onConfirm={async () =>
        offerUndo(
          room,
          t("Cleared the playlist"),
          await room.command("playlist.clear", { undoable: true }),
        )
      }
    >
      {t(
        "This removes {items, plural, one {# item} other {# items}} for everyone, deletes any uploads, and stops what is playing. You can undo it for a few seconds.",
        { items },
      )}
    </ConfirmButton>
  );
}
