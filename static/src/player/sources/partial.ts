// An item of which this browser can play only the picture, or only the sound.
import { t } from "../../language/text.ts";
import type { Contents } from "./contents.ts";
import type { Described } from "./problems.ts";
import type { SourceContext } from "./source.ts";

/** The items that this viewer chose to play without their picture or sound. */
const accepted = new Set<string | Blob>();

/** Stops the item, unless the viewer has already said to play it anyway. */
export function reportMissingPart(
  item: string | Blob,
  problem: Described,
  context: SourceContext,
): void {
  if (context.signal.aborted) return;
  if (accepted.has(item))
    context.player.notes.value = [t("{sentence}.", { sentence: problem.title })];
  else context.failed({ ...problem, accept: () => accepted.add(item) });
}

/** Undefined if the file cannot be read. The library for it is large, so it is loaded on demand. */
export async function inspect(
  file: string | Blob,
  signal: AbortSignal,
  measure = false,
): Promise<Contents | undefined> {
  const library = await import("./contents.ts").catch(() => undefined);
  return library?.readContents(file, measure, signal);
}
