import { useSignal } from "@preact/signals";
import { Hourglass, X } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import type { Newcomers, Person, Waiting } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { formatNumber } from "../ui/format.ts";
import { toast, toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { NewcomerList } from "./NewcomerList.tsx";
import { PersonActions } from "./PersonActions.tsx";
import { PersonRow } from "./PersonRow.tsx";

/** Shows to hosts for as long as anyone waits for them, to be let in or to write. */
export function JoinRequests() {
  const room = useRoom();
  if (!room.can("members.manage")) return null;
  const waiting = room.observe("waiting").value;
  const byApproval = room.observe("settings").value?.newcomer_approval;
  const silent = byApproval ? room.observe("newcomers").value : undefined;
  return waiting?.count || silent?.count ? <Requests waiting={waiting} silent={silent} /> : null;
}

function Requests({ waiting, silent }: { waiting?: Waiting; silent?: Newcomers }) {
  const open = useSignal(false);
  const managing = useSignal<Person | undefined>(undefined);
  const [outside, inside] = [waiting?.count ?? 0, silent?.count ?? 0];
  // A toast also reaches a host who is in full screen.
  useEffect(() => void (outside && toast(t("Someone is waiting to be let in"))), [outside > 0]);
  useEffect(() => void (inside && toast(t("A newcomer is waiting to write"))), [inside > 0]);
  return (
    <>
      <Button
        class="join-requests"
        tone="primary"
        icon={Hourglass}
        aria-label={t("{count, number} waiting", { count: outside + inside })}
        onClick={() => (open.value = true)}
      >
        {formatNumber(outside + inside)}
      </Button>
      {open.value && (
        <Dialog
          title={outside ? t("Waiting to be let in") : t("Waiting to write")}
          onClose={() => (open.value = false)}
        >
          {waiting && outside > 0 && <Queue waiting={waiting} />}
          {outside > 0 && inside > 0 && <h2 class="ruled">{t("Waiting to write")}</h2>}
          {silent && inside > 0 && (
            <NewcomerList newcomers={silent} manage={(person) => (managing.value = person)} />
          )}
        </Dialog>
      )}
      {managing.value && (
        <PersonActions person={managing.value} onClose={() => (managing.value = undefined)} />
      )}
    </>
  );
}

function letInAllLabel(count: number, { items, count: total }: Waiting): string {
  const first = items.length;
  if (count < first) {
    return total > first
      ? t("Let in all who are new (first {first, number} of {total, number})", { first, total })
      : t("Let in all who are new");
  }
  return total > first
    ? t("Let in all {count, number} (first {first, number} of {total, number})", {
        count,
        first,
        total,
      })
    : t("Let in all {count, number}", { count });
}

function Queue({ waiting }: { waiting: Waiting }) {
  const room = useRoom();
  // "Let in all" skips people who were removed before, whom a host could miss in a long list.
  const newcomers = waiting.items.filter((person) => !person.removed_before);
  const everyone = useSubmit(async () => {
    for (const { id } of newcomers) {
      await room.command("member.approve", { user: id }).catch((error) => {
        if (error.code !== "conflict") throw error; // A conflict is someone who stopped waiting.
      });
    }
  });
  const answer = (type: "member.approve" | "member.kick", user: string) => () =>
    room.command(type, { user }).catch(toastError);
  return (
    <>
      <ul aria-label={t("people::Waiting")}>
        {waiting.items.map((person) => (
          <PersonRow
            key={person.id}
            person={person}
            note={
              person.removed_before &&
              (person.turned_down ? t("Was turned down before") : t("Was removed before"))
            }
          >
            <Button
              aria-label={t("Let in {name}", { name: person.name })}
              onClick={answer("member.approve", person.id)}
            >
              {t("Let in")}
            </Button>
            <IconButton
              label={t("Turn down {name}", { name: person.name })}
              icon={X}
              onClick={answer("member.kick", person.id)}
            />
          </PersonRow>
        ))}
      </ul>
      <FormError message={everyone.error} />
      {waiting.count > 1 && newcomers.length > 0 && (
        <Button disabled={everyone.busy} onClick={everyone.onSubmit}>
          {letInAllLabel(newcomers.length, waiting)}
        </Button>
      )}
    </>
  );
}
