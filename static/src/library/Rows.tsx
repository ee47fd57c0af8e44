// The library's list. Only the rows in view are drawn, so a folder may be of any size.

import { type Signal, useSignal } from "@preact/signals";
import { Film, Folder, Plus } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import type { LibraryItem } from "../net/protocol.ts";
import { IconButton } from "../ui/Button.tsx";
import { formatPosition } from "../ui/format.ts";
import { usePreview } from "./previews.ts";

const ROW_PIXELS = 64;
const SPARE_ROWS = 4;
/** The second click of a double click lands on whatever the first one opened. */
const isRepeat = (event: MouseEvent) => event.detail > 1;

interface RowsProps {
  items: LibraryItem[];
  selected: Signal<ReadonlySet<LibraryItem>>;
  busy: boolean;
  onOpen(folder: string): void;
  onAdd(items: LibraryItem[]): void;
}

export function Rows({ items, selected, ...actions }: RowsProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const top = useSignal(0);
  const lastToggled = useRef(0);
  useLayoutEffect(() => {
    // The button that opened this folder has gone, and took the focus with it.
    if (document.activeElement === document.body) scroller.current?.focus();
  }, []);
  const first = Math.max(0, top.value - SPARE_ROWS);
  const shown = items.slice(first, top.value + Math.ceil(innerHeight / ROW_PIXELS));
  const toggle = (place: number, range: boolean) => {
    const ends = [place, range ? lastToggled.current : place];
    const next = new Set(selected.value);
    const on = !next.has(items[place] as LibraryItem);
    for (const item of items.slice(Math.min(...ends), Math.max(...ends) + 1))
      next[on ? "add" : "delete"](item);
    selected.value = next;
    lastToggled.current = place;
  };
  return (
    <div
      ref={scroller}
      class="library-scroller"
      tabIndex={-1}
      onScroll={(event) => (top.value = Math.floor(event.currentTarget.scrollTop / ROW_PIXELS))}
    >
      <ul
        aria-label={t("Films and folders")}
        style={{ height: `${items.length * ROW_PIXELS}px`, paddingTop: `${first * ROW_PIXELS}px` }}
      >
        {shown.map((item, offset) => (
          <li
            key={item.url ?? item.folder}
            class="row library-row"
            style={{ height: `${ROW_PIXELS}px` }}
            aria-posinset={first + offset + 1}
            aria-setsize={items.length}
          >
            <Row
              item={item}
              checked={selected.value.has(item)}
              onToggle={(event) => toggle(first + offset, event.shiftKey)}
              {...actions}
            />
          </li>
        ))}
      </ul>
    </div>
  );
}

interface RowProps extends Omit<RowsProps, "items" | "selected"> {
  item: LibraryItem;
  checked: boolean;
  onToggle(event: MouseEvent): void;
}

function Row({ item, checked, busy, onToggle, onOpen, onAdd }: RowProps) {
  const title = item.title ?? item.name;
  const { duration, thumbnail, problem } = usePreview(item);
  const facts = [problem ?? (duration && formatPosition(duration)), item.within].filter(Boolean);
  const Icon = item.folder ? Folder : Film;
  const choose = (event: MouseEvent) => {
    if (isRepeat(event)) return;
    if (item.folder) onOpen(item.folder);
    else onToggle(event);
  };
  return (
    <>
      <label class="check">
        <input
          type="checkbox"
          aria-label={t("Select {title}", { title })}
          checked={checked}
          onClick={onToggle}
        />
      </label>
      <button type="button" class="row grow library-choose" title={item.name} onClick={choose}>
        <span class="library-picture">
          {thumbnail ? <img src={thumbnail} alt="" /> : <Icon size={20} aria-hidden="true" />}
        </span>
        <span class="grow">
          <bdi class="library-title">{title}</bdi>
          <span class="muted small truncate">{facts.join(" · ")}</span>
        </span>
      </button>
      <IconButton
        label={item.folder ? t("Add all of {title}", { title }) : t("Add {title}", { title })}
        icon={Plus}
        disabled={busy}
        onClick={() => onAdd([item])}
      />
    </>
  );
}
