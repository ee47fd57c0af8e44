import { signal } from "@preact/signals";
import { api, fetchUser } from "../net/http.ts";
import type { Person } from "../net/protocol.ts";

/** Who this browser is signed in as: null for nobody, undefined before the server has said. */
export const user = signal<Person | null | undefined>(undefined);

export async function loadSession(): Promise<void> {
  user.value = await fetchUser();
}

/** Signs in as a new guest, unless another tab has signed this browser in meanwhile. */
export async function ensureSignedIn(name: string): Promise<void> {
  user.value =
    (await fetchUser()) ??
    (await api<{ user: Person }>("POST", "guests", { name: name.trim() })).user;
}
