import { useSignal } from "@preact/signals";
import {
  Apple,
  Flag,
  Hand,
  Hash,
  History,
  Lightbulb,
  type LucideIcon,
  PawPrint,
  Plane,
  Smile,
  Trophy,
} from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { IconButton } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { isComposing } from "../ui/keyboard.ts";
import { Loading } from "../ui/Page.tsx";
import { Popover } from "../ui/Popover.tsx";
import { remembered } from "../ui/remembered.ts";
import { useFetched } from "../ui/useRequest.ts";
import { type Emoji, loadEmoji, searchEmoji } from "./emoji.ts";
import { hasScreenKeyboard, stepAlongRow } from "./keyboard.ts";

const RECENT = -1;
/** By their numbers in Emojibase. */
const GROUPS: [group: number, label: string, icon: LucideIcon][] = [
  [RECENT, t("Recently used"), History],
  [0, t("Faces and feelings"), Smile],
  [1, t("emoji::People"), Hand],
  [3, t("Animals and nature"), PawPrint],
  [4, t("Food and drink"), Apple],
  [5, t("Travel and places"), Plane],
  [6, t("Activities"), Trophy],
  [7, t("Objects"), Lightbulb],
  [8, t("Symbols"), Hash],
  [9, t("Flags"), Flag],
];
const COLUMNS = 7;
const MAX_RECENT = 3 * COLUMNS;
const MAX_FOUND = 20 * COLUMNS;

const recent = remembered<string[]>("emoji", []);

interface PickerProps {
  onPick(emoji: string): void;
}

export function EmojiPicker({ onPick }: PickerProps) {
  const frame = useRef<HTMLDivElement>(null);
  const open = useSignal(false);
  const panel = () => frame.current?.closest<HTMLElement>(".popover");
  useLayoutEffect(() => {
    panel()?.addEventListener("toggle", ({ newState }) => (open.value = newState === "open"));
  }, []);
  const pick = (emoji: string) => {
    recent.value = [...new Set([emoji, ...recent.value])].slice(0, MAX_RECENT);
    panel()?.hidePopover();
    onPick(emoji);
  };
  return (
    <Popover label={t("Emoji")} icon={Smile} class="composer-tool">
      <div ref={frame} class="emoji-picker">
        {open.value && <Choices onPick={pick} />}
      </div>
    </Popover>
  );
}

function Choices({ onPick }: PickerProps) {
  const { reply: all, error } = useFetched(loadEmoji);
  const search = useSignal("");
  const group = useSignal(recent.value.length ? RECENT : 0);
  const field = useRef<HTMLInputElement>(null);
  const grid = useRef<HTMLFieldSetElement>(null);
  useLayoutEffect(() => {
    if (!hasScreenKeyboard()) field.current?.focus();
  }, []);

  const searching = search.value.trim() !== "";
  const found = searching ? searchEmoji(all ?? [], search.value).slice(0, MAX_FOUND) : undefined;
  const shown = found ?? inGroup(all ?? [], group.value);
  const heading = searching
    ? t("emoji::Found")
    : GROUPS.find(([each]) => each === group.value)?.[1];
  const buttons = () => [...(grid.current?.querySelectorAll("button") ?? [])];

  const onFieldKey = (event: KeyboardEvent) => {
    if (isComposing(event) || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") buttons()[0]?.click();
    else buttons()[0]?.focus();
  };
  const onGridKey = (event: KeyboardEvent) => {
    const steps: Record<string, number> = { ArrowUp: -COLUMNS, ArrowDown: COLUMNS };
    const step = steps[event.key] ?? stepAlongRow(event);
    if (!step) return;
    event.preventDefault();
    const place = buttons().indexOf(event.target as HTMLButtonElement) + step;
    (place < 0 ? field.current : buttons()[place])?.focus();
  };
  return (
    <>
      <input
        ref={field}
        class="input"
        type="search"
        aria-label={t("Search emoji")}
        placeholder={t("Search")}
        maxLength={40}
        value={search.value}
        onInput={(event) => (search.value = event.currentTarget.value)}
        onKeyDown={onFieldKey}
      />
      <div class="emoji-groups">
        {GROUPS.map(([each, label, icon]) => (
          <IconButton
            key={each}
            label={label}
            icon={icon}
            aria-pressed={!searching && each === group.value}
            disabled={each === RECENT && recent.value.length === 0}
            onClick={() => {
              [group.value, search.value] = [each, ""];
            }}
          />
        ))}
      </div>
      {!all && !error && <Loading label={t("Loading…")} />}
      <FormError message={error && t("The emoji did not load. Reload the page to try again.")} />
      {all && shown.length === 0 && <p class="muted small">{t("No emoji has that name.")}</p>}
      <fieldset
        key={`${group.value} ${search.value}`}
        ref={grid}
        class="emoji-grid"
        aria-label={heading}
        style={{ "--columns": COLUMNS }}
        onKeyDown={onGridKey}
      >
        {shown.map(({ emoji, label }, place) => (
          <button
            key={emoji}
            type="button"
            aria-label={label}
            title={label}
            tabIndex={place ? -1 : 0}
            onClick={() => onPick(emoji)}
          >
            {emoji}
          </button>
        ))}
      </fieldset>
    </>
  );
}

function inGroup(all: Emoji[], group: number): Emoji[] {
  if (group !== RECENT) return all.filter((emoji) => emoji.group === group);
  return recent.value.flatMap((used) => all.find(({ emoji }) => emoji === used) ?? []);
}
