// The title and controls on a lock screen. Media keys, headsets and picture in picture use them too.
import { useComputed, useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import type { Actions } from "../player/gestures.ts";
import { usePlayer } from "../player/state.ts";
import { useNeighbours } from "../playlist/Skipping.tsx";
import { useRoom } from "../room/store.ts";
import { MAX_GAP_MS, pausesRoom, unpluggingSendsPause } from "./pausing.ts";
import { useSilentAudio } from "./useSilentAudio.ts";

const SKIP_SECONDS = 10;

type Handlers = Partial<Record<MediaSessionAction, MediaSessionActionHandler>>;

export function LockScreen({ gestures, toggleSound }: Actions) {
  const room = useRoom();
  const { autoplay, video } = usePlayer();
  const playing = useComputed(() => gestures.playing).value;
  const silenced = autoplay.value !== "allowed";
  const { previous, next } = useNeighbours();
  /** When a pause last turned the sound off, while another would still pause the room. */
  const pausedAt = useSignal<number | undefined>(undefined);
  useEffect(() => {
    if (pausedAt.value === undefined) return;
    const timer = setTimeout(() => (pausedAt.value = undefined), MAX_GAP_MS);
    return () => clearTimeout(timer);
  }, [pausedAt.value]);

  const silence = () => {
    if (autoplay.value === "allowed") autoplay.value = "muted";
  };
  const pause = () => {
    if (!gestures.playing) return;
    const { allowed } = gestures;
    const alone = room.can("members.read") && room.observe("members").value?.count === 1;
    const last = autoplay.value === "muted" ? pausedAt.value : undefined;
    const msSinceLast = performance.now() - (last ?? -Infinity);
    if (pausesRoom({ allowed, mayBeAccidental: unpluggingSendsPause() && !alone, msSinceLast })) {
      // Whoever plays the room again, this viewer must hear it.
      if (last !== undefined) autoplay.value = "allowed";
      pausedAt.value = undefined;
      return gestures.pause();
    }
    silence();
    if (allowed) pausedAt.value = performance.now();
  };
  const play = () => {
    pausedAt.value = undefined;
    if (autoplay.value !== "allowed") toggleSound();
    // A headset or a car sends this on connecting, which must not rewind a film that is over.
    if (!gestures.playing && !gestures.finished) gestures.play();
  };
  // Seeks are handled even for those who may not seek, or the browser would move this one video.
  useHandlers({
    play,
    pause,
    stop: silence,
    seekto: ({ seekTime = 0, fastSeek }) => fastSeek || gestures.seek(seekTime),
    seekbackward: ({ seekOffset }) => gestures.skip(-(seekOffset ?? SKIP_SECONDS)),
    seekforward: ({ seekOffset }) => gestures.skip(seekOffset ?? SKIP_SECONDS),
    previoustrack: previous,
    nexttrack: next,
  });

  const note =
    pausedAt.value === undefined
      ? t("Your sound is off. The room plays on.")
      : t("Pause again to pause for everyone.");
  useDescription(playing && silenced ? note : room.observe("settings").value?.name);
  usePosition(playing, gestures.duration);
  useSilentAudio(!video.value, playing && !silenced, silence);
  return null;
}

function setHandler(action: string, handler: MediaSessionActionHandler | null): void {
  try {
    navigator.mediaSession.setActionHandler(action as MediaSessionAction, handler);
  } catch {
    // This browser lacks the action.
  }
}

function useHandlers(handlers: Handlers): void {
  useEffect(() => {
    for (const [action, handler] of Object.entries(handlers)) setHandler(action, handler ?? null);
  });
  useEffect(
    () => () => {
      for (const action of Object.keys(handlers)) setHandler(action, null);
    },
    [],
  );
}

function useDescription(artist: string | undefined): void {
  const title = useRoom().observe("playback").value?.item?.title;
  useEffect(() => {
    const icon = document.querySelector<HTMLLinkElement>("link[rel=apple-touch-icon]");
    const artwork = icon ? [{ src: icon.href, sizes: "180x180", type: "image/png" }] : [];
    navigator.mediaSession.metadata = new MediaMetadata({ title, artist, artwork });
    return () => {
      navigator.mediaSession.metadata = null;
    };
  }, [title, artist]);
}

/** The room's, not the element's, which differs for a stream and is nudged all the time. */
function usePosition(playing: boolean, duration: number | undefined): void {
  const playback = useRoom().observe("playback").value;
  const { roomPosition } = usePlayer();
  // The system counts on by itself. This corrects it, as after a start that was set ahead.
  const step = useComputed(() => Math.floor(roomPosition.value / SKIP_SECONDS)).value;
  useEffect(() => {
    const session = navigator.mediaSession;
    session.playbackState = playing ? "playing" : "paused";
    if (duration && duration < Infinity) {
      const position = Math.max(0, Math.min(roomPosition.peek(), duration));
      session.setPositionState?.({ duration, position, playbackRate: playback?.rate });
    }
    return () => {
      session.playbackState = "none";
      session.setPositionState?.();
    };
  }, [playback, playing, duration, step]);
}
