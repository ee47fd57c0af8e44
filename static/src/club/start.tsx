// What the countdown, the room's notes and the host's form share.

import { CalendarPlus } from "lucide-preact";
import { t } from "../language/text.ts";
import { apiUrl } from "../net/http.ts";
import type { Start } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";

export const PROBLEMS: Record<NonNullable<Start["problem"]>, string> = {
  item_removed: t("The scheduled start is off, because its video was removed."),
  host_gone: t("The scheduled start is off, because whoever set it is no longer a host."),
  missed: t("The scheduled start was missed, because the server was down."),
};

/** Observed only once the room has had one, which saves a request for everyone who joins. */
export function useStart(): Start | undefined {
  const room = useRoom();
  if (!room.observe("settings").value?.starts_at) return undefined;
  return room.observe("schedule").value?.start ?? undefined;
}

export function CalendarLink({ inline }: { inline?: boolean }) {
  const href = apiUrl("GET /api/rooms/{room}/schedule/ics", { room: useRoom().id }).href;
  return (
    <a class={inline ? "" : "button button-plain"} href={href} download="matinee.ics">
      {!inline && <CalendarPlus size={17} aria-hidden="true" />}
      {t("Add to calendar")}
    </a>
  );
}
