// The redirect to the sign-on provider and back. The room, its invite and any setup link stay in this tab.

import { effect, signal } from "@preact/signals";
import { t } from "../language/text.ts";
import { ApiError, messageOf } from "../net/errors.ts";
import { api } from "../net/http.ts";
import { remembered } from "../ui/remembered.ts";
import { hideInvite, type Place, returnTo, route } from "../ui/route.ts";
import { toast } from "../ui/Toasts.tsx";
import { openDialog } from "./dialogs.tsx";
import { changeSession, loadSession, noticeEndedLogin, session } from "./session.ts";

export interface Purpose {
  /** Not to sign in, but to prove who one is before deleting the account. */
  confirm?: boolean;
  /** A guest's answer, if they have been asked. */
  bringRooms?: boolean;
}

interface Redirect extends Purpose, Place {
  attempt: string;
}

// Both are read when they are needed, since another page may have changed them.
const redirect = () => remembered<Redirect | null>("sign-on", null, "sessionStorage");
/** The provider's own session outlasts ours, and would let the next person in as the last one. */
const forceLogin = () => remembered("sign-on-afresh", false);
const NEEDS_ANOTHER_ACCOUNT = ["sso.not_in_group", "sso.denied", "sign_in.banned"];

export const finishing = signal(false);
export const confirmed = signal(false);
export const failure = signal<{ message: string; confirm?: boolean } | undefined>(undefined);

export function noteSignOut(): void {
  if (session.value?.account?.sso) forceLogin().value = true;
}

export async function goToProvider(purpose: Purpose): Promise<void> {
  // A guest's rooms cannot be taken back, so they must not go to whoever used the provider last.
  const givesRooms = purpose.bringRooms && Boolean(session.value?.sso?.guest);
  const fresh = purpose.confirm || givesRooms || forceLogin().value;
  const { url, attempt } = await api("POST /api/sso/attempts", { body: { fresh } });
  const { room, setup } = route.value;
  redirect().value = { ...purpose, attempt, room, setup };
  if (room) hideInvite(room);
  location.assign(url);
}

async function finish(answer: URLSearchParams, { attempt, confirm, bringRooms }: Redirect) {
  // Back leads to the provider, which may send us here once more.
  if (!attempt && (await loadSession()).account?.sso) return;
  const given = (name: string) => answer.get(name) ?? "";
  const body = {
    attempt,
    state: given("state"),
    code: given("code"),
    error: given("error"),
    iss: given("iss"),
  };
  if (confirm) {
    await api("POST /api/sso/confirmations", { body }).catch(noticeEndedLogin);
    confirmed.value = true;
    openDialog.value = "delete";
  } else {
    await changeSession("POST /api/sso/sessions", { body: { ...body, bring_rooms: bringRooms } });
    forceLogin().value = false;
    toast(t("You are signed in."));
  }
}

/** Call it before the first render. It does nothing unless the provider has just sent us back. */
export function finishSignOn(): void {
  const answer = new URLSearchParams(location.hash.slice(1));
  if (!answer.has("sso")) return;
  const begun = redirect().value ?? { attempt: "" };
  redirect().value = { attempt: "", room: begun.room };
  returnTo(begun);
  finishing.value = true;
  finish(answer, begun)
    .catch((error) => {
      if (error instanceof ApiError && NEEDS_ANOTHER_ACCOUNT.includes(error.reason)) {
        forceLogin().value = true;
      }
      // Someone whose login ended meanwhile has to sign in first.
      const confirm = begun.confirm && error.code !== "unauthenticated";
      failure.value = { message: messageOf(error), confirm };
      openDialog.value = "sign-on-failed";
    })
    .finally(() => {
      finishing.value = false;
    });
}

// A confirmation is for the dialog that it opened.
effect(() => {
  if (openDialog.value !== "delete") confirmed.value = false;
});
