import { type Signal, useComputed, useSignal } from "@preact/signals";
import { GripVertical, ListVideo, Pencil, X } from "lucide-preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { isOwn } from "../accounts/session.ts";
import { isolated, rich, t } from "../language/text.ts";
import type { Item } from "../net/protocol.ts";
import { describeSource } from "../player/sources/kind.ts";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { Confirm } from "../ui/Dialog.tsx";
import { formatPosition } from "../ui/format.ts";
import { Empty } from "../ui/Page.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { describeProgress, useProgress } from "../uploads/UploadStatus.tsx";
import { AddChoices } from "./choosing.tsx";
import { RenameDialog } from "./RenameDialog.tsx";
import { dragRow, type Move, moved, moveForKey } from "./reorder.ts";
import { Thumbnail } from "./Thumbnail.tsx";
import { Toolbar } from "./Toolbar.tsx";
import { offerUndo } from "./undo.ts";

/** Long enough for the new order to follow the ack, so that a row does not jump back. */
const LINGER_MS = 500;
const MOVE_KEYS = ["ArrowUp", "ArrowDown", "Home", "End"];

interface Arranger {
  move(move: Move): void;
  press(place: number, key: string): void;
  remove(item: Item, row: Element | null): void;
}

/** A dialog about a row. It is drawn outside the list: one that is moved stops being modal. */
interface Question {
  kind: "rename" | "delete";
  media: string;
  row: Element | null;
}

export function PlaylistPanel({ visible }: { visible: boolean }) {
  const room = useRoom();
  const list = useRef<HTMLOListElement>(null);
  const current = useComputed(() => room.observe("playback").value?.media).value;
  const { items, announcement, arranger } = useArranging();
  const question = useSignal<Question | undefined>(undefined);

  useLayoutEffect(() => {
    if (visible)
      list.current?.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }, [visible]);
  // A row that is moved in the document loses the focus.
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (
      focused instanceof HTMLElement &&
      list.current?.contains(focused) &&
      document.activeElement !== focused
    )
      focused.focus();
  });

  return (
    <>
      <Toolbar items={items?.length ?? 0} />
      <div class="panel-list">
        {items?.length === 0 && (
          <Empty icon={ListVideo} title={t("The playlist is empty")}>
            {room.can("playlist.add")
              ? t("Choose a film below, drop a file here, or paste links.")
              : t("Videos line up here as people add them.")}
          </Empty>
        )}
        <ol ref={list} aria-label={t("Playlist")}>
          {items?.map((item, place) => (
            <Entry
              key={item.id}
              item={item}
              place={place}
              current={item.id === current}
              arranger={arranger}
              question={question}
            />
          ))}
        </ol>
        <p id="move-help" hidden>
          {t("Drag, or press the up and down arrows, Home or End.")}
        </p>
      </div>
      {question.value && (
        <RowDialog
          {...question.value}
          items={items}
          arranger={arranger}
          onClose={() => (question.value = undefined)}
        />
      )}
      <p class="visually-hidden" aria-live="polite">
        {announcement}
      </p>
      {room.can("playlist.add") && (
        <div class="panel-bar">
          <AddChoices />
        </div>
      )}
    </>
  );
}

/** Shows this viewer's moves at once, so that quick key presses build on one another. */
function useArranging() {
  const room = useRoom();
  const pending = useSignal<readonly Move[]>([]);
  const announcement = useSignal("");
  const items = useComputed(() => {
    const stored: readonly Item[] | undefined = room.observe("playlist").value?.items;
    return stored && pending.value.reduce(moved, stored);
  });
  const arranger = useMemo<Arranger>(() => {
    const move = (move: Move) => {
      // Only an item's last move says where it is.
      pending.value = [...pending.value.filter(({ media }) => media !== move.media), move];
      const rows = items.value ?? [];
      announcement.value = t("Moved to place {place} of {count}", {
        place: rows.findIndex(({ id }) => id === move.media) + 1,
        count: rows.length,
      });
      const forget = () => {
        pending.value = pending.value.filter((other) => other !== move);
      };
      room
        .command("playlist.move", move)
        .catch(toastError)
        .finally(() => setTimeout(forget, LINGER_MS));
    };
    return {
      move,
      press: (place, key) => {
        const wanted = moveForKey(items.value ?? [], place, key);
        if (wanted) move(wanted);
      },
      remove: (item, row) => {
        const neighbour = row?.nextElementSibling ?? row?.previousElementSibling;
        (
          neighbour?.querySelector<HTMLElement>(".entry-select") ??
          document.getElementById(
            row?.closest("[role=tabpanel]")?.getAttribute("aria-labelledby") ?? "",
          )
        )?.focus({ preventScroll: true });
        room
          .command("playlist.remove", { media: item.id, undoable: true })
          .then(
            (removed) =>
              offerUndo(room, t("Removed {title}", { title: isolated(item.title) }), removed),
            toastError,
          );
      },
    };
  }, [room]);
  return { items: items.value, announcement, arranger };
}

interface EntryProps {
  item: Item;
  place: number;
  current: boolean;
  arranger: Arranger;
  question: Signal<Question | undefined>;
}

function Entry({ item, place, current, arranger, question }: EntryProps) {
  const room = useRoom();
  const manage = room.can("playlist.manage");
  const mine = isOwn(item.added_by, room.observe("me").value?.user) && room.can("playlist.add");
  const selectable = !current && room.can("playback.control");
  const ask = (kind: Question["kind"], button: Element) => {
    question.value = { kind, media: item.id, row: button.closest("li") };
  };
  const remove = (button: Element) => {
    // An upload may take an hour to send again.
    if (item.url.startsWith("upload:")) ask("delete", button);
    else arranger.remove(item, button.closest("li"));
  };
  return (
    <li class="entry" aria-current={current} data-id={item.id}>
      <button
        type="button"
        class="entry-select"
        title={item.title}
        aria-disabled={!selectable}
        onClick={() =>
          selectable && room.command("playback.select", { media: item.id }).catch(toastError)
        }
      >
        <Thumbnail item={item} current={current} />
        <span class="grow">
          <span class="entry-line truncate">
            <bdi>{item.title}</bdi>
          </span>
          <Origin item={item} current={current} />
        </span>
      </button>
      <span class="entry-actions">
        {(mine || manage) && (
          <IconButton
            class="entry-action"
            label={t("Rename {title}", { title: item.title })}
            icon={Pencil}
            onClick={(event) => ask("rename", event.currentTarget)}
          />
        )}
        {manage && (
          <IconButton
            class="entry-action entry-handle"
            label={t("Move {title}", { title: item.title })}
            aria-describedby="move-help"
            icon={GripVertical}
            onPointerDown={(event) =>
              dragRow(event, (before) => arranger.move({ media: item.id, before }))
            }
            onKeyDown={(event) => {
              if (!MOVE_KEYS.includes(event.key)) return;
              event.preventDefault();
              if (!event.repeat) arranger.press(place, event.key);
            }}
          />
        )}
        {(mine || manage) && (
          <IconButton
            class="entry-action"
            label={t("Remove {title}", { title: item.title })}
            icon={X}
            onClick={(event) => remove(event.currentTarget)}
          />
        )}
      </span>
    </li>
  );
}

interface RowDialogProps extends Question {
  items: readonly Item[] | undefined;
  arranger: Arranger;
  onClose(): void;
}

function RowDialog({ kind, media, row, items, arranger, onClose }: RowDialogProps) {
  const item = items?.find(({ id }) => id === media);
  useLayoutEffect(() => {
    if (!item) onClose();
  }, [item]);
  if (!item) return null;
  if (kind === "rename") return <RenameDialog item={item} onClose={onClose} />;
  return (
    <Confirm
      title={t("Delete this upload?")}
      action={t("Delete")}
      onConfirm={() => arranger.remove(item, row)}
      onClose={onClose}
    >
      {rich(
        "Removing “<bdi>{title}</bdi>” deletes it from the server, unless you undo that at once.",
        { title: item.title },
      )}
    </Confirm>
  );
}

/** Apart from the row, so that an upload's progress redraws only this. */
function Origin({ item, current }: Pick<EntryProps, "item" | "current">) {
  const progress = useProgress(item.id);
  const place = useRoom().observe("places").value?.items[item.id];
  const stopped =
    !current &&
    place?.position &&
    t("Stopped at {position}", { position: formatPosition(place.position) });
  const seen = stopped || (place?.watched && t("Watched"));
  return (
    <span class="entry-line entry-origin truncate muted small" data-upload={progress?.status}>
      {progress
        ? describeProgress(progress)
        : [seen, describeSource(item.url)].filter(Boolean).join(" · ")}
    </span>
  );
}
