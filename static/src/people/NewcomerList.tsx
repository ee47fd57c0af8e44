import { Ellipsis } from "lucide-preact";
import type { Newcomers, Person } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { describeMute } from "./mutes.tsx";
import { PersonRow } from "./PersonRow.tsx";

/** Those who may not write yet, with buttons that let them. */
export function NewcomerList(props: { newcomers: Newcomers; manage(person: Person): void }) {
  const room = useRoom();
  const { items, count } = props.newcomers;
  const release = (people: Person[]) => () =>
    room.command("newcomers.release", { users: people.map(({ id }) => id) }).catch(toastError);
  return (
    <>
      <ul aria-label="Newcomers">
        {items.map((person) => (
          <PersonRow key={person.id} person={person} note={describeMute(person.mute)}>
            <Button aria-label={`Let ${person.name} write`} onClick={release([person])}>
              Let write
            </Button>
            <IconButton
              label={`More for ${person.name}`}
              icon={Ellipsis}
              onClick={() => props.manage(person)}
            />
          </PersonRow>
        ))}
      </ul>
      {count > 1 && (
        <Button onClick={release(items)}>
          {count > items.length
            ? `Let the first ${items.length} of ${count} write`
            : `Let all ${count} write`}
        </Button>
      )}
    </>
  );
}
