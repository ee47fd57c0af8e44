// Cues are drawn over the player and not by a <track>, so that every source shows them alike.
import "./subtitles.css";
import { useComputed, useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { SubtitleTrack } from "../net/protocol.ts";
import { resolve } from "../net/route.ts";
import { usePlayer, useRoom } from "../room/context.ts";
import { toast } from "../ui/Toasts.tsx";
import { chosenTrack, offsetOf } from "./choice.ts";
import { type Cue, cuesAt, parseCues, runsOf } from "./cues.ts";

const RETRY_MS = 5_000;

export function Captions() {
  const item = useRoom().observe("playback").value?.item;
  const loaded = usePlayer().loaded.value;
  const track = item && chosenTrack(item);
  if (!track || loaded?.media !== item.id) return null;
  return <Track key={track.url} track={track} />;
}

function Track({ track }: { track: SubtitleTrack }) {
  const { position } = usePlayer();
  const cues = useCues(track.url);
  const showing = useComputed(() => cuesAt(cues.value, position.value, offsetOf(track)));
  // As text, so that the 20 ticks a second redraw nothing until the cues change.
  const shown: Cue[] = JSON.parse(useComputed(() => JSON.stringify(showing.value)).value);
  const lines = (top: boolean) =>
    shown
      .filter((cue) => cue.top === top)
      .map((cue, place) => (
        <p key={place} dir="auto">
          <span class="cue">
            {runsOf(cue).map(({ text, styles }, place) => (
              <span key={place} class={styles.map((style) => `cue-${style}`).join(" ")}>
                {text}
              </span>
            ))}
          </span>
        </p>
      ));
  return (
    <section class="captions" aria-label="Subtitle text">
      <div>{lines(true)}</div>
      <div>{lines(false)}</div>
    </section>
  );
}

function useCues(url: string) {
  const cues = useSignal<readonly Cue[]>([]);
  useEffect(() => {
    const unmounted = new AbortController();
    const { signal } = unmounted;
    const load = async (firstTry: boolean) => {
      try {
        const response = await fetch(resolve(url), { signal });
        if (!response.ok) throw new Error(response.statusText);
        cues.value = parseCues(await response.text());
      } catch {
        if (signal.aborted) return;
        if (firstTry) toast("The subtitles could not be loaded. Still trying.", "error");
        setTimeout(() => load(false), RETRY_MS * (1 + Math.random()));
      }
    };
    void load(true);
    return () => unmounted.abort();
  }, [url]);
  return cues;
}
