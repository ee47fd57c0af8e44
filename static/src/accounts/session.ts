// Who this browser is signed in as, kept the same in all its tabs.

import { computed, signal } from "@preact/signals";
import { t } from "../language/text.ts";
import { ApiError } from "../net/errors.ts";
import { api, type Call, type Endpoint } from "../net/http.ts";
import type { Session } from "../net/protocol.ts";
import { forgetInvites } from "../ui/route.ts";

const RENEW_MS = 24 * 3600_000;

/** Undefined until the server has answered. */
export const session = signal<Session | undefined>(undefined);

/** Who this browser is signed in as: null for nobody, undefined until the server has answered. */
export const user = computed(() => session.value?.user);

export const banned = computed(() => session.value?.banned === true);

/** Whether the author is this member, or a guest who signed in to this browser's account. */
export function isOwn(author: string | undefined, me: string | undefined): boolean {
  if (author === undefined) return false;
  return author === me || session.value?.account?.guest_ids.includes(author) === true;
}

/** Rises when the user changes, so that the page is rebuilt without the previous user's data. */
export const signInCount = signal(0);

// All tabs share the cookie, so each tells the others.
const tabs = new BroadcastChannel("matinee.session");
tabs.onmessage = () => void refreshSession().catch(() => {});

let asked = 0;
let answered = 0;

export async function loadSession(): Promise<Session> {
  const mine = ++asked;
  const latest = await api("GET /api/sessions/current");
  // A slow reply from before a sign-in must not undo it.
  if (mine > answered) [answered, session.value] = [mine, latest];
  return latest;
}

async function refreshSession(): Promise<void> {
  const before = user.value?.id;
  const latest = await loadSession();
  // The next person at this browser must not inherit the invites.
  if (before && !latest.user) forgetInvites();
  if (latest.user?.id !== before) signInCount.value++;
}

/** For a failed request: if our login has ended, the page stops showing it. Throws the failure on. */
export async function noticeEndedLogin(failure: unknown): Promise<never> {
  if (failure instanceof ApiError && failure.code === "unauthenticated") {
    await loadSession().catch(() => {});
  }
  throw failure;
}

/** Keeps the cookie from expiring, and learns of guests who signed in on other devices. */
export function keepSessionFresh(): void {
  const renew = () => void api("PUT /api/sessions/current/cookie").catch(() => {});
  renew();
  setInterval(renew, RENEW_MS);
  addEventListener("focus", () => {
    if (session.value?.account) refreshSession().catch(() => {});
  });
}

/** Calls an endpoint that changes who this browser is, or something about them. */
export async function changeSession<E extends Endpoint>(...call: Call<E>): Promise<void> {
  await api<E>(...call).catch(noticeEndedLogin);
  tabs.postMessage(null);
  await refreshSession();
}

/** Signs in as a new guest, unless another tab has signed this browser in meanwhile. */
export async function ensureSignedIn(name: string): Promise<void> {
  const wasSignedIn = Boolean(user.value);
  if ((await loadSession()).user) return;
  // The form has not asked for a name, and they may want their account back.
  if (wasSignedIn) throw new Error(t("You were signed out. Sign in again, or go on as a guest."));
  await api("POST /api/guests", { body: { name: name.trim() } });
  await loadSession();
}
