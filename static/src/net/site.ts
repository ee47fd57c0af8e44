// What the server wrote into the page about itself.
import { resolve } from "./http.ts";

function fact(name: string): string | undefined {
  return document.querySelector<HTMLMetaElement>(`meta[name="${name}"]`)?.content;
}

export function takesDesktopPlayers(): boolean {
  return fact("syncplay-port") !== undefined;
}

/** The operator's public URL, or else this page's. */
export function publicUrl(): URL {
  const given = fact("public-url");
  return given ? new URL(`${given}/`) : resolve(".");
}

/** The address to give to others. Only a page on the server's own machine is told of the network's. */
export function sharedUrl(): URL {
  const given = fact("network-url");
  return given ? new URL(given) : publicUrl();
}
