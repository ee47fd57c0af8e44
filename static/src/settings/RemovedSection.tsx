import { useSignal } from "@preact/signals";
import { UserCheck } from "lucide-preact";
import { t } from "../language/text.ts";
import type { PersonItem } from "../net/protocol.ts";
import { PersonRow } from "../people/PersonRow.tsx";
import { RemovalDialog } from "../people/RemovalDialog.tsx";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { formatDateTime } from "../ui/format.ts";
import { Empty } from "../ui/Page.tsx";
import { ShowMore } from "../ui/ShowMore.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { usePeople } from "./usePeople.ts";

const WENT = {
  left: (time: string) => t("Left {time}", { time }),
  withdrew: (time: string) => t("Stopped waiting {time}", { time }),
  forgiven: (time: string) => t("Forgiven {time}", { time }),
  away: (time: string) => t("Away, and gave up their seat {time}", { time }),
  turned_down: (time: string) => t("Turned down {time}", { time }),
};

function note({ status, outcome, since }: PersonItem): string {
  // The time is all that tells apart guests who signed out, since their names are erased.
  if (outcome || status === "left") return WENT[outcome ?? "left"](formatDateTime(since));
  return status === "banned" ? t("Banned") : t("Needs approval to return");
}

/** Also lists those who left or signed out, so that leaving is no way to escape a ban. */
export function RemovedSection() {
  const room = useRoom();
  const removed = usePeople("removed");
  const left = usePeople("left");
  const reload = () => Promise.all([removed.reload(), left.reload()]);
  const banning = useSignal<PersonItem | undefined>(undefined);
  const actions = {
    ban: (person: PersonItem) => (banning.value = person),
    unban: ({ id }: PersonItem) =>
      room.command("member.unban", { user: id, approve: true }).then(reload, toastError),
  };
  const close = () => (banning.value = undefined);
  return (
    <>
      {removed.items?.length === 0 && (
        <Empty icon={UserCheck} title={t("Nobody has been removed")} />
      )}
      <People label={t("Removed people")} pages={removed} {...actions} />
      <People label={t("People who left")} pages={left} {...actions} />
      {banning.value && (
        <RemovalDialog
          type="member.ban"
          person={banning.value}
          gone
          onDone={() => {
            close();
            reload();
          }}
          onClose={close}
        />
      )}
    </>
  );
}

function People(props: {
  label: string;
  pages: ReturnType<typeof usePeople>;
  ban(person: PersonItem): unknown;
  unban(person: PersonItem): unknown;
}) {
  const { items, more, error } = props.pages;
  if (!items?.length) return <FormError message={error} />;
  return (
    <>
      <ul aria-label={props.label}>
        {items.map((person) => (
          <PersonRow key={person.id} person={person} note={note(person)}>
            {person.status !== "left" && (
              <Button onClick={() => props.unban(person)}>
                {person.status === "banned" ? t("Unban") : t("Forgive")}
              </Button>
            )}
            {person.status !== "banned" && (
              <Button tone="danger" onClick={() => props.ban(person)}>
                {t("Ban")}
              </Button>
            )}
          </PersonRow>
        ))}
      </ul>
      <ShowMore more={more} error={error} />
    </>
  );
}
