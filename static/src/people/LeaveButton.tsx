import { useSignal } from "@preact/signals";
import { LogOut } from "lucide-preact";
import { useRoom } from "../room/context.ts";
import { IconButton } from "../ui/Button.tsx";
import { Confirm } from "../ui/Dialog.tsx";
import { toastError } from "../ui/Toasts.tsx";

export function LeaveButton() {
  const room = useRoom();
  const asking = useSignal(false);
  const role = room.observe("me").value?.role;
  if (!role || role === "owner") return null;
  return (
    <>
      <IconButton label="Leave the room" icon={LogOut} onClick={() => (asking.value = true)} />
      {asking.value && (
        <Confirm
          title="Leave this room?"
          action="Leave"
          onConfirm={() => room.command("member.leave", {}).catch(toastError)}
          onClose={() => (asking.value = false)}
        >
          You give up your seat and any rank. To come back later, just close the page instead.
        </Confirm>
      )}
    </>
  );
}
