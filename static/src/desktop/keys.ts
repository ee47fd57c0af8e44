// This person's keys for desktop players in one room.
import { signal, useSignal } from "@preact/signals";
import { api } from "../net/http.ts";
import type { NewPlayerKey, PlayerKey } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";

/** The ids that this page has revoked. */
const revoked = signal<readonly string[]>([]);

function works({ id }: { id: string }): boolean {
  return !revoked.value.includes(id);
}

export async function revokeKey(id: string): Promise<void> {
  await api("DELETE /api/player-keys/{key}", { key: id });
  revoked.value = [...revoked.value, id];
}

/** The `listed` keys, with what has changed since. A new key's secret lasts as long as the component. */
export function useKeys(listed: PlayerKey[]) {
  const room = useRoom();
  const made = useSignal<(NewPlayerKey & PlayerKey) | undefined>(undefined);

  async function make(): Promise<void> {
    const created = await room.commandOnce("player_key.create", {});
    // After a lost reply this is the earlier key, which may have been revoked from the list since.
    if (!works(created)) return make();
    made.value = { ...created, created_at: room.clock.now() };
  }

  const fresh = made.value && works(made.value) ? made.value : undefined;
  const items = listed.filter(works);
  if (fresh && !items.some(({ id }) => id === fresh.id)) items.push(fresh);
  return { items, fresh, make };
}
