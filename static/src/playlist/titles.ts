// The server never fetches a link, so the page that adds a YouTube video asks for its title.
import type { M3uEntry } from "../net/protocol.ts";
import { sourceKind, youtubeId } from "../player/sources/kind.ts";
import { firstCharacters } from "../ui/characters.ts";

const TIMEOUT_MS = 2_000;
const MAX_ASKED = 25;
export const MAX_TITLE_LENGTH = 300;

/** Failures too, so that adding again after an unknown outcome sends the same command. */
const titles = new Map<string, Promise<string>>();

/** Gives titles to the first few YouTube videos that have none. A failure leaves the one they had. */
export function withYoutubeTitles(entries: M3uEntry[]): Promise<M3uEntry[]> {
  let asked = 0;
  return Promise.all(
    entries.map(async ({ url, title }) => {
      const id = sourceKind(url) === "youtube" && youtubeId(url);
      if (!id || title !== `YouTube ${id}` || ++asked > MAX_ASKED) return { url, title };
      if (!titles.has(id))
        titles.set(
          id,
          fetchTitle(id).catch(() => ""),
        );
      return { url, title: (await titles.get(id)) || title };
    }),
  );
}

async function fetchTitle(id: string): Promise<string> {
  const query = new URLSearchParams({
    format: "json",
    url: `https://www.youtube.com/watch?v=${id}`,
  });
  const response = await fetch(`https://www.youtube.com/oembed?${query}`, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const { title }: { title: string } = await response.json();
  const line = title.replace(/[\p{Cc}\s]+/gu, " ");
  return firstCharacters(line, MAX_TITLE_LENGTH).trim();
}
