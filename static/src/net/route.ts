// Addresses. Everything is relative to <base>, so the client works under any sub-path.
import { signal } from "@preact/signals";

export function resolve(path: string): URL {
  return new URL(path, document.baseURI);
}

export function roomUrl(room: string, invite?: string): string {
  const fragment = invite ? `#${new URLSearchParams({ invite })}` : "";
  return resolve(`r/${room}${fragment}`).href;
}

export function inviteInAddress(): string | undefined {
  return new URLSearchParams(location.hash.slice(1)).get("invite") ?? undefined;
}

let visits = 0;

/** `visit` tells apart two openings of one link, which the browser does not reload. */
function current(): { room?: string; invite?: string; visit: number } {
  return {
    visit: ++visits,
    room: /\/r\/([^/]+)\/?$/.exec(location.pathname.slice(resolve(".").pathname.length - 1))?.[1],
    invite: inviteInAddress(),
  };
}

export const route = signal(current());

export function navigate(url: string): void {
  history.pushState(null, "", url);
  route.value = current();
}

/** Changes what the address bar offers for sharing, and nothing on the page. */
export function showInvite(room: string, invite: string | undefined): void {
  history.replaceState(null, "", roomUrl(room, invite));
}

addEventListener("popstate", () => {
  route.value = current();
});
