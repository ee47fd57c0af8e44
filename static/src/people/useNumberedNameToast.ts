import { useEffect } from "preact/hooks";
import { user } from "../accounts/session.ts";
import { isolated, t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { remembered } from "../ui/remembered.ts";
import { toast } from "../ui/Toasts.tsx";

/** Why one's name in this room has a number, if it has. */
export function useNameNote(): string | undefined {
  const name = useRoom().observe("me").value?.name;
  const own = user.value?.name;
  if (!own || !name?.startsWith(`${own} (`)) return undefined;
  return t("Someone had a name like yours here first, so you appear as “{name}”.", {
    name: isolated(name),
  });
}

/** Says it once for each name. The People tab goes on saying it. */
export function useNumberedNameToast(): void {
  const { id } = useRoom();
  const note = useNameNote();
  useEffect(() => {
    if (!note) return;
    const told = remembered(`name.${id}`, "", "sessionStorage");
    if (told.value !== note) toast(note);
    told.value = note;
  }, [note]);
}
