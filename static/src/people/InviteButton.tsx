import { useSignal } from "@preact/signals";
import { Link } from "lucide-preact";
import { roomUrl } from "../net/route.ts";
import type { RoomStore } from "../net/store.ts";
import { useRoom } from "../room/context.ts";
import { Button } from "../ui/Button.tsx";
import { copyText } from "../ui/clipboard.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { toast, toastError } from "../ui/Toasts.tsx";

/** The newest invite that is meant for anyone, or a new one. */
async function inviteLink(room: RoomStore): Promise<string> {
  if (!room.can("invites.manage")) return roomUrl(room.id);
  const general = room
    .observe("invites")
    .value?.items.findLast(({ uses, expires_at, label }) => !uses && !expires_at && !label);
  return roomUrl(room.id, (general ?? (await room.command("invite.create", {}))).code);
}

export function InviteButton() {
  const room = useRoom();
  const uncopied = useSignal<string | undefined>(undefined);
  const mayInvite = room.can("invites.manage")
    ? room.observe("invites").value !== undefined
    : room.observe("settings").value?.join_policy === "open";
  if (!mayInvite) return null;

  const copy = async () => {
    const link = await inviteLink(room);
    if (await copyText(link)) toast("Invite link copied");
    else uncopied.value = link;
  };
  const close = () => {
    uncopied.value = undefined;
  };
  return (
    <>
      <Button icon={Link} aria-label="Copy invite link" onClick={() => copy().catch(toastError)}>
        Invite
      </Button>
      {uncopied.value && (
        <Dialog title="Share this link" onClose={close}>
          <input
            class="input"
            aria-label="Invite link"
            readOnly
            value={uncopied.value}
            onFocus={(event) => event.currentTarget.select()}
          />
        </Dialog>
      )}
    </>
  );
}
