import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { RoomStore } from "../net/store.ts";
import type { PlayerHandle } from "../player/handle.ts";

export const RoomContext = createContext<{ room: RoomStore; player: PlayerHandle } | null>(null);

function useInsideRoom() {
  const inside = useContext(RoomContext);
  if (!inside) throw new Error("This component belongs inside <Room>");
  return inside;
}

export function useRoom(): RoomStore {
  return useInsideRoom().room;
}

export function usePlayer(): PlayerHandle {
  return useInsideRoom().player;
}
