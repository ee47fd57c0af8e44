// Addresses. Everything is relative to <base>, so the client works under any sub-path.
import { signal } from "@preact/signals";

export function resolve(path: string): URL {
  return new URL(path, document.baseURI);
}

export function roomUrl(room: string, invite?: string): string {
  const fragment = invite ? `#${new URLSearchParams({ invite })}` : "";
  return resolve(`r/${room}${fragment}`).href;
}

function current(): { room?: string; invite?: string } {
  return {
    room: /\/r\/([^/]+)\/?$/.exec(location.pathname.slice(resolve(".").pathname.length - 1))?.[1],
    invite: new URLSearchParams(location.hash.slice(1)).get("invite") ?? undefined,
  };
}

export const route = signal(current());

export function navigate(url: string): void {
  history.pushState(null, "", url);
  route.value = current();
}

addEventListener("popstate", () => {
  route.value = current();
});
