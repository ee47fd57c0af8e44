import { UserCheck } from "lucide-preact";
import type { PersonItem } from "../net/protocol.ts";
import { PersonRow } from "../people/PersonRow.tsx";
import { usePages } from "../people/usePages.ts";
import { useRoom } from "../room/context.ts";
import { Button } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { Empty } from "../ui/Page.tsx";
import { toastError } from "../ui/Toasts.tsx";

export function RemovedSection() {
  const room = useRoom();
  const { items, more, error, reload } = usePages<PersonItem>({
    path: `rooms/${room.id}/people`,
    query: { status: "removed" },
    cursor: "after",
  });
  const doing = (type: "member.ban" | "member.unban", user: string) => () =>
    room.command(type, { user }).then(reload, toastError);
  if (items?.length === 0) return <Empty icon={UserCheck} title="Nobody has been removed" />;
  return (
    <>
      <ul aria-label="Removed people">
        {items?.map((person) => {
          const banned = person.status === "banned";
          return (
            <PersonRow
              key={person.id}
              person={person}
              note={banned ? "Banned" : "Needs approval to return"}
            >
              <Button onClick={doing("member.unban", person.id)}>
                {banned ? "Unban" : "Forgive"}
              </Button>
              {!banned && (
                <Button tone="danger" onClick={doing("member.ban", person.id)}>
                  Ban
                </Button>
              )}
            </PersonRow>
          );
        })}
      </ul>
      <FormError message={error} />
      {more && <Button onClick={more}>Show more</Button>}
    </>
  );
}
