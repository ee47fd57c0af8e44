import { Ellipsis } from "lucide-preact";
import { t } from "../language/text.ts";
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
      <ul aria-label={t("Newcomers")}>
        {items.map((person) => (
          <PersonRow key={person.id} person={person} note={describeMute(person.mute)}>
            <Button
              aria-label={t("Let write: {name}", { name: person.name })}
              onClick={release([person])}
            >
              {t("Let write")}
            </Button>
            <IconButton
              label={t("More for {name}", { name: person.name })}
              icon={Ellipsis}
              onClick={() => props.manage(person)}
            />
          </PersonRow>
        ))}
      </ul>
      {count > 1 && (
        <Button onClick={release(items)}>
          {count > items.length
            ? t("Let the first {first, number} of {count, number} write", {
                first: items.length,
                count,
              })
            : t("Let all {count, number} write", { count })}
        </Button>
      )}
    </>
  );
}
