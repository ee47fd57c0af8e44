import { useSignal } from "@preact/signals";
import { Download, Repeat, Repeat1, Shuffle, Trash2, Upload } from "lucide-preact";
import { resolve } from "../net/route.ts";
import { useRoom } from "../room/context.ts";
import { IconButton } from "../ui/Button.tsx";
import { Confirm } from "../ui/Dialog.tsx";
import { toast, toastError } from "../ui/Toasts.tsx";
import { WaitSetting } from "../waiting/WaitControls.tsx";
import { FileButton } from "./FileButton.tsx";
import { count, useAdding } from "./useAdding.tsx";

const REPEATS = {
  off: { label: "Repeat: off", next: "all" },
  all: { label: "Repeat: the whole list", next: "one" },
  one: { label: "Repeat: this item", next: "off" },
} as const;

export function Toolbar({ items }: { items: number }) {
  const room = useRoom();
  const { offer, dialog } = useAdding();
  const manage = room.can("playlist.manage");
  const shuffle = () =>
    room.command("playlist.shuffle", {}).then(() => toast("Shuffled"), toastError);
  return (
    <div class="playlist-tools">
      <RepeatButton />
      {manage && (
        <IconButton label="Shuffle" icon={Shuffle} disabled={items < 2} onClick={shuffle} />
      )}
      {room.can("playback.control") && <WaitSetting />}
      <span class="grow" />
      {room.can("playlist.add") && (
        <FileButton
          label="Import an M3U list"
          icon={Upload}
          accept=".m3u,.m3u8,.txt"
          onChosen={([file]) => offer(file)}
        />
      )}
      {items > 0 && (
        <a
          class="button button-quiet button-icon"
          aria-label="Export as M3U"
          title="Export as M3U"
          href={resolve(`api/rooms/${room.id}/playlist/m3u`).href}
          download={`${room.observe("settings").value?.name ?? "Playlist"}.m3u`}
        >
          <Download size={19} aria-hidden="true" />
        </a>
      )}
      {manage && <ClearButton items={items} />}
      {dialog}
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
      onClick={cycle}
    />
  );
}

function ClearButton({ items }: { items: number }) {
  const room = useRoom();
  const asking = useSignal(false);
  const ask = (shown: boolean) => () => {
    asking.value = shown;
  };
  return (
    <>
      <IconButton label="Clear the playlist" icon={Trash2} disabled={!items} onClick={ask(true)} />
      {asking.value && (
        <Confirm
          title="Clear the playlist?"
          action="Clear"
          onClose={ask(false)}
          onConfirm={() => room.command("playlist.clear", {}).catch(toastError)}
        >
          This removes {count(items, "item")} for everyone, and stops what is playing.
        </Confirm>
      )}
    </>
  );
}
