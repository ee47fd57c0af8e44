import "./playlist.css";
import { AudioLines, ListVideo, X } from "lucide-preact";
import type { Item } from "../net/protocol.ts";
import { describeSource } from "../player/sources/kind.ts";
import { useRoom } from "../room/context.ts";
import { IconButton } from "../ui/Button.tsx";
import { Empty } from "../ui/Page.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { AddForm } from "./AddForm.tsx";

export function PlaylistPanel() {
  const room = useRoom();
  const items = room.observe("playlist").value?.items;
  return (
    <>
      <div class="panel-list">
        {items?.length === 0 && (
          <Empty icon={ListVideo} title="The playlist is empty">
            Videos line up here as people add them.
          </Empty>
        )}
        <ol aria-label="Playlist">
          {items?.map((item, index) => (
            <Entry key={item.id} item={item} number={index + 1} />
          ))}
        </ol>
      </div>
      {room.can("playlist.add") && (
        <div class="panel-bar">
          <AddForm />
        </div>
      )}
    </>
  );
}

function Entry({ item, number }: { item: Item; number: number }) {
  const room = useRoom();
  const current = room.observe("playback").value?.media === item.id;
  const mine = item.added_by === room.observe("me").value?.user;
  return (
    <li class="entry" aria-current={current}>
      <button
        type="button"
        class="entry-select"
        disabled={current || !room.can("playback.control")}
        onClick={() => room.command("playback.select", { media: item.id }).catch(toastError)}
      >
        <span class="entry-number" aria-hidden="true">
          {current ? <AudioLines size={16} /> : number}
        </span>
        <span class="grow">
          <bdi class="entry-line truncate">{item.title}</bdi>
          <span class="entry-line truncate muted small">{describeSource(item.url)}</span>
        </span>
      </button>
      {(mine || room.can("playlist.manage")) && (
        <IconButton
          label={`Remove ${item.title}`}
          icon={X}
          onClick={() => room.command("playlist.remove", { media: item.id }).catch(toastError)}
        />
      )}
    </li>
  );
}
