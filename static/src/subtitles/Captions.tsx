// Cues are drawn over the player and not by a <track>, so that every source shows them alike.

import { type ReadonlySignal, useComputed, useSignal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import { t } from "../language/text.ts";
import { usePlayer } from "../player/state.ts";
import { useRoom } from "../room/store.ts";
import { toast } from "../ui/Toasts.tsx";
import { type Cue, cuesAt, directionOf, isRightToLeft, runsOf } from "./cues.ts";
import { EmbeddedLoader } from "./embedded.ts";
import { TrackLoader } from "./loading.ts";
import { chosenTrack, offsetOf, size, styled } from "./preferences.ts";
import { hasFontsFor, StyledCues, stylable } from "./StyledCues.tsx";
import type { Track } from "./tracks.ts";
import { useTracks } from "./useTracks.ts";

export function Captions() {
  const item = useRoom().observe("playback").value?.item;
  const { loaded, video } = usePlayer();
  const { tracks, fonts } = useTracks(item);
  const track = chosenTrack(tracks);
  if (!track || loaded.value?.media !== item?.id) return null;
  const picture = loaded.value?.picture ? video.value : null;
  return <Shown key={track.url} track={track} fonts={fonts} video={picture} />;
}

interface ShownProps {
  track: Track;
  fonts: string[];
  /** Null where there is no picture to draw on, as for sound alone and for YouTube. */
  video: HTMLVideoElement | null;
}

function Shown({ track, fonts, video }: ShownProps) {
  const { position, loaded } = usePlayer();
  const offset = useComputed(() => offsetOf(track));
  const time = useComputed(() => position.value - offset.value);
  const lag = useComputed(() => offset.value + (loaded.value?.origin ?? 0));
  const { embedded } = track;
  const loader = useMemo(
    () =>
      embedded
        ? new EmbeddedLoader(embedded)
        : new TrackLoader(track, time, (text) => toast(text, "error")),
    [embedded],
  );
  useEffect(() => loader.start(), [loader]);

  const { cues, script } = loader;
  const drawing = useSignal(false);
  const possible = useMemo(
    () => Boolean(video && script.value && hasFontsFor(cues.value, script.value, fonts)),
    [video, script.value, fonts],
  );
  useEffect(() => {
    stylable.value = possible;
    return () => {
      stylable.value = false;
    };
  }, [possible]);
  return (
    <>
      {video && possible && styled.value && (
        <StyledCues {...{ video, script, fonts, time, lag, drawing }} />
      )}
      {!drawing.value && <PlainCues cues={cues} time={time} />}
    </>
  );
}

function PlainCues({ cues, time }: { cues: ReadonlySignal<Cue[]>; time: ReadonlySignal<number> }) {
  const rightToLeft = useComputed(() => isRightToLeft(cues.value)).value;
  const showing = useComputed(() => cuesAt(cues.value, time.value));
  // As text, so that the 20 ticks a second redraw nothing until the cues change.
  const shown: Cue[] = JSON.parse(useComputed(() => JSON.stringify(showing.value)).value);
  const lines = (top: boolean) =>
    shown
      .filter((cue) => cue.top === top)
      .map((cue, place) => (
        <p key={place} dir={directionOf(cue, rightToLeft)}>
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
    <section class="captions" style={{ "--size": size.value }} aria-label={t("Subtitle text")}>
      <div>{lines(true)}</div>
      <div>{lines(false)}</div>
    </section>
  );
}
