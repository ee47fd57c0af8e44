// The page's address: which room it names, and with which invite.
import { signal } from "@preact/signals";
import { resolve } from "../net/http.ts";

/** This tab's invites by room, kept so that someone who is turned down can reload and ask again. */
const INVITES_KEY = "matinee.invites";

function savedInvites(): Record<string, string> {
  try {
    return JSON.parse(sessionStorage.getItem(INVITES_KEY) ?? "{}");
  } catch {
    return {};
  }
}

function saveInvites(invites: Record<string, string>): void {
  try {
    sessionStorage.setItem(INVITES_KEY, JSON.stringify(invites));
  } catch {
    // Storage is blocked or full. The person can open their link again.
  }
}

export function roomUrl(room: string, invite?: string, base = resolve(".")): string {
  const fragment = invite ? `#${new URLSearchParams({ invite })}` : "";
  return new URL(`r/${room}${fragment}`, base).href;
}

function inviteInAddress(): string | undefined {
  return new URLSearchParams(location.hash.slice(1)).get("invite") ?? undefined;
}

/** The secret of a setup link moves from the address to its history entry, which outlasts a reload. */
function takeSetupSecret(): string | undefined {
  const setup = new URLSearchParams(location.hash.slice(1)).get("setup");
  if (setup) history.replaceState({ setup }, "", location.pathname);
  return history.state?.setup;
}

let visits = 0;

/** `visit` changes when the same link is opened again, since the browser does not reload then. */
function current(): { room?: string; invite?: string; setup?: string; visit: number } {
  const path = location.pathname.slice(resolve(".").pathname.length - 1);
  const room = /\/r\/([^/]+)\/?$/.exec(path)?.[1];
  const invite = room && (inviteInAddress() ?? savedInvites()[room]);
  return { visit: ++visits, room, invite, setup: takeSetupSecret() };
}

export const route = signal(current());

export function navigate(url: string): void {
  history.pushState(null, "", url);
  route.value = current();
}

/** Moves the invite out of the address and of its entry in the history. The page stays as it is. */
export function hideInvite(room: string): void {
  const invite = inviteInAddress();
  if (invite === undefined) return;
  saveInvites({ ...savedInvites(), [room]: invite });
  history.replaceState(null, "", roomUrl(room));
}

export interface Place {
  room?: string;
  setup?: string;
}

/** Replaces this entry of the history. It takes no address, so it can lead only to our own pages. */
export function returnTo({ room, setup }: Place): void {
  history.replaceState({ setup }, "", room ? roomUrl(room) : resolve("."));
  route.value = current();
}

export function endSetup(): void {
  history.replaceState(null, "");
  route.value = current();
}

export function forgetInvites(): void {
  saveInvites({});
  route.value = current();
}

addEventListener("popstate", () => {
  route.value = current();
});
