import { type RoomStore, useRoom } from "./store.ts";

/** A hook for one object for each room, which all its callers share. */
export function perRoom<Shared>(Shared: new (room: RoomStore) => Shared): () => Shared {
  const made = new WeakMap<RoomStore, Shared>();
  return function useShared() {
    const room = useRoom();
    const shared = made.get(room) ?? new Shared(room);
    made.set(room, shared);
    return shared;
  };
}
