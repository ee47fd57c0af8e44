// The list of people that opens over the box when "@" is typed.

import { useSignal } from "@preact/signals";
import { useEffect, useId } from "preact/hooks";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { Person } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Avatar } from "../ui/Avatar.tsx";
import { isComposing } from "../ui/keyboard.ts";
import { TYPING_PAUSE_MS } from "../ui/useSettled.ts";
import { stepDown } from "./keyboard.ts";
import { matching } from "./mentions.ts";
import { knownPeople } from "./people.ts";

const MAX_SHOWN = 6;

/** `search` is what follows the "@", or undefined while no name is being typed. */
export function useSuggestions(search: string | undefined, onChoose: (person: Person) => void) {
  const id = useId();
  const dismissed = useSignal<string | undefined>(undefined);
  const activeId = useSignal<string | undefined>(undefined);
  useEffect(() => {
    activeId.value = undefined;
    if (search === undefined) dismissed.value = undefined;
  }, [search]);
  const closed = dismissed.value !== undefined && search?.startsWith(dismissed.value);
  const people = useMatches(closed ? undefined : search);
  const active = people.find(({ id }) => id === activeId.value) ?? people[0];

  /** Returns whether the key was the list's. */
  const onKeyDown = (event: KeyboardEvent): boolean => {
    if (!active || isComposing(event) || event.shiftKey || event.ctrlKey || event.metaKey)
      return false;
    const step = stepDown(event);
    if (step) activeId.value = people.at((people.indexOf(active) + step) % people.length)?.id;
    else if (event.key === "Enter" || event.key === "Tab") onChoose(active);
    else if (event.key === "Escape") dismissed.value = search;
    else return false;
    event.preventDefault();
    return true;
  };
  const list = active && (
    <div id={id} class="suggestions" role="listbox" aria-label={t("People to mention")}>
      {people.map((person) => (
        <button
          key={person.id}
          ref={person === active ? keepInView : undefined}
          id={`${id}-${person.id}`}
          type="button"
          class="row"
          role="option"
          tabIndex={-1}
          aria-selected={person === active}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => onChoose(person)}
        >
          <Avatar user={person} />
          <bdi class="truncate">{person.name}</bdi>
        </button>
      ))}
    </div>
  );
  const attributes = {
    "aria-autocomplete": "list",
    "aria-controls": active && id,
    "aria-activedescendant": active && `${id}-${active.id}`,
  } as const;
  return { list, attributes, onKeyDown };
}

function keepInView(option: HTMLElement | null): void {
  option?.scrollIntoView({ block: "nearest" });
}

/** The page knows only a large room's first members and its recent writers. The server finds the rest. */
function useMatches(search: string | undefined): Person[] {
  const room = useRoom();
  const found = useSignal<{ search: string; people: Person[] } | undefined>(undefined);
  const members = room.can("members.read") ? room.observe("members").peek() : undefined;
  const partial = members !== undefined && members.count > members.items.length;
  // A sentence that runs on after a name asks for nothing more.
  const cannotMatch = found.value?.people.length === 0 && search?.startsWith(found.value.search);
  useEffect(() => {
    if (search === undefined) found.value = undefined;
    if (!search?.trim() || !partial || cannotMatch) return;
    let wanted = true;
    const ask = async () => {
      const query = { search: search.trim(), limit: 4 * MAX_SHOWN };
      const { items } = await api("GET /api/rooms/{room}/people", { room: room.id, query });
      if (wanted) found.value = { search, people: items.map(({ id, name }) => ({ id, name })) };
    };
    // After a failure the list still has those whom the page knows.
    const timer = setTimeout(() => ask().catch(() => {}), TYPING_PAUSE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [search, partial]);
  if (search === undefined) return [];
  const me = room.observe("me").value?.user;
  const people = [...knownPeople(room), ...(found.value?.people ?? [])];
  return matching(people, search)
    .filter(({ id }) => id !== me)
    .slice(0, MAX_SHOWN);
}
