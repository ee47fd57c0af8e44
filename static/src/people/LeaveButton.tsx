import { LogOut } from "lucide-preact";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { ConfirmButton } from "../ui/Dialog.tsx";
import { EffectsOf } from "./effects.tsx";

/** An owner cannot leave. */
export function LeaveButton() {
  const room = useRoom();
  const role = room.observe("me").value?.role;
  if (!role || role === "owner") return null;
  return (
    <ConfirmButton
      iconButton={{ label: t("Leave the room"), icon: LogOut }}
      question={t("Leave this room?")}
      action={t("room::Leave")}
      onConfirm={() => room.command("member.leave", {})}
    >
      {t("You give up your seat and any rank. To come back later, just close the page instead.")}
      {room.can("members.manage") && <EffectsOf command={{ type: "member.leave", fields: {} }} />}
    </ConfirmButton>
  );
}
