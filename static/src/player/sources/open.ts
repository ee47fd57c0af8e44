import { openFile } from "./element.ts";
import { sourceKind, youtubeId } from "./kind.ts";
import { localCopyFor } from "./local.ts";
import type { Source, Surroundings } from "./source.ts";
import { openYouTube } from "./youtube.ts";

// Each of these libraries is many times the size of the rest of the client.
const STREAM_PLAYERS = {
  hls: async () => (await import("./hls.ts")).openHls,
  dash: async () => (await import("./dash.ts")).openDash,
};

/** Resolves with nothing if the item changed meanwhile, or once a failure has been reported. */
export async function openSource(url: string, around: Surroundings): Promise<Source | undefined> {
  const kind = sourceKind(url);
  if (kind === "file") return openFile(url, around);
  if (kind === "local") return openLocal(url, around);
  if (kind === "youtube") return openYouTube(youtubeId(url) as string, around);
  const open = await STREAM_PLAYERS[kind]().catch(() => around.failed("stale-page"));
  return open && !around.signal.aborted ? open(url, around) : undefined;
}

function openLocal(url: string, around: Surroundings): Source | undefined {
  const copy = localCopyFor(url);
  if (!copy) return void around.failed("needs-copy");
  const address = URL.createObjectURL(copy.file);
  around.signal.addEventListener("abort", () => URL.revokeObjectURL(address));
  return openFile(address, around);
}
