import { useSignal } from "@preact/signals";
import { Hourglass, X } from "lucide-preact";
import { useEffect } from "preact/hooks";
import type { Waiting } from "../net/protocol.ts";
import { useRoom } from "../room/context.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { toast, toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useSubmit.ts";
import { PersonRow } from "./PersonRow.tsx";

/** Shows to hosts for as long as anyone waits. */
export function WaitingButton() {
  const room = useRoom();
  const waiting = room.can("members.manage") ? room.observe("waiting").value : undefined;
  return waiting?.count ? <Queue waiting={waiting} /> : null;
}

function Queue({ waiting }: { waiting: Waiting }) {
  const room = useRoom();
  const open = useSignal(false);
  // A toast also reaches a host who is in full screen.
  useEffect(() => toast("Someone is waiting to be let in"), []);
  // In a crowd, a host would not notice the one person whom they have just removed.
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
      <Button
        tone="primary"
        icon={Hourglass}
        aria-label={`${waiting.count} waiting`}
        onClick={() => (open.value = true)}
      >
        {waiting.count}
      </Button>
      {open.value && (
        <Dialog title="Waiting to be let in" onClose={() => (open.value = false)}>
          <ul aria-label="Waiting">
            {waiting.items.map((person) => (
              <PersonRow
                key={person.id}
                person={person}
                note={person.removed_before && "Was removed before"}
              >
                <Button
                  aria-label={`Let in ${person.name}`}
                  onClick={answer("member.approve", person.id)}
                >
                  Let in
                </Button>
                <IconButton
                  label={`Turn down ${person.name}`}
                  icon={X}
                  onClick={answer("member.kick", person.id)}
                />
              </PersonRow>
            ))}
          </ul>
          <FormError message={everyone.error} />
          {waiting.count > 1 && newcomers.length > 0 && (
            <Button disabled={everyone.busy} onClick={everyone.onSubmit}>
              {newcomers.length < waiting.items.length
                ? "Let in all who were not removed before"
                : `Let in all ${newcomers.length}`}
              {waiting.count > waiting.items.length &&
                ` (first ${waiting.items.length} of ${waiting.count})`}
            </Button>
          )}
        </Dialog>
      )}
    </>
  );
}
