import { api } from "../net/http.ts";
import { useLivePages } from "../people/useLivePages.ts";
import { useRoom } from "../room/store.ts";

export function usePeople(status: "removed" | "left" | "muted") {
  const room = useRoom();
  return useLivePages(
    (after?: string) =>
      api("GET /api/rooms/{room}/people", { room: room.id, query: { status, after } }),
    // It is sent again with every change to anyone's membership.
    [room.observe("waiting").value],
  );
}
