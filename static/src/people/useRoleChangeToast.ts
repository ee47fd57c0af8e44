import { useEffect, useMemo } from "preact/hooks";
import { t } from "../language/text.ts";
import type { Role } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { remembered } from "../ui/remembered.ts";
import { toast } from "../ui/Toasts.tsx";

const MESSAGES: Record<Role, string> = {
  viewer: t("You are now a viewer in this room."),
  member: t("You are now a member in this room."),
  moderator: t("You are now a moderator in this room."),
  owner: t("The room was handed to you. You are now its owner."),
};

/** Says that one's role has changed, also since the last visit. It waits for the page to be in view. */
export function useRoleChangeToast(): void {
  const room = useRoom();
  const { user, role } = room.observe("me").value ?? {};
  const known = useMemo(() => user && remembered<Role | "">(`role.${room.id}.${user}`, ""), [user]);
  useEffect(() => {
    if (!known || !role) return;
    const tell = () => {
      if (known.value && document.hidden) return;
      if (known.value && known.value !== role) toast(MESSAGES[role]);
      known.value = role;
    };
    tell();
    document.addEventListener("visibilitychange", tell);
    return () => document.removeEventListener("visibilitychange", tell);
  }, [known, role]);
}
