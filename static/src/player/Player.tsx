import { useComputed, useSignal } from "@preact/signals";
import type { ComponentType } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { hostToasts } from "../ui/Toasts.tsx";
import { Controls } from "./Controls.tsx";
import { Follower } from "./follower.ts";
import { type Actions, Gestures } from "./gestures.ts";
import { useShortcuts } from "./keys.ts";
import { Hints, StatusOverlay } from "./Notices.tsx";
import { muted, type PlayerState, usePlayer, volume } from "./state.ts";

const IDLE_MS = 3_000;

/** The parts that other features add to the player. */
export interface PlayerSlots {
  /** In place of the picture while the playlist is empty, for those who may add to it. */
  FirstVideo: ComponentType;
  /**
   * Over the picture, in full screen too. Position children absolutely; the layer lets clicks
   * through except on buttons, links and fields. `--controls-inset` is the height that the control
   * bar covers at the moment.
   */
  Overlays: ComponentType;
  /** In one column with the player's own notices, so that none covers another. */
  Notices: ComponentType;
  /** In the control bar, after the play button. */
  PlaybackControls: ComponentType;
  /** In the control bar, before the speed menu. */
  ViewerControls: ComponentType;
  /** Draws nothing. It works the player from outside the page, as from a lock screen. */
  Device: ComponentType<Actions>;
}

export function Player({ slots }: { slots: PlayerSlots }) {
  const room = useRoom();
  const player = usePlayer();
  const frame = useRef<HTMLElement>(null);
  const video = useRef<HTMLVideoElement>(null);
  const embed = useRef<HTMLDivElement>(null);
  const follower = useRef<Follower | null>(null);
  useLayoutEffect(() => {
    if (!video.current || !embed.current) return;
    follower.current = new Follower(room, player, { video: video.current, embed: embed.current });
    return follower.current.start();
  }, [room, player]);

  const unblock = () => follower.current?.unblock();
  const actions = useMemo<Actions>(
    () => ({
      gestures: new Gestures(room, player),
      toggleFullscreen: () => toggleFullscreen(frame.current, player),
      toggleSound: () => {
        muted.value = !muted.value && volume.value > 0 && player.autoplay.value === "allowed";
        if (volume.value === 0) volume.value = 0.5;
        if (player.autoplay.value !== "allowed") unblock();
      },
    }),
    [room, player],
  );
  useShortcuts(actions);
  useFullscreenState(player);
  const fullscreen = player.fullscreen.value;
  useEffect(() => (fullscreen ? hostToasts(frame.current) : undefined), [fullscreen]);

  const { idle, wake, hold } = useIdle();
  const playing = useComputed(() => actions.gestures.playing).value;
  const item = room.observe("playback").value?.item;
  // An iframe swallows pointer movement, so its controls stay in view, below it.
  const embedded = Boolean(item) && !player.video.value;
  return (
    <section
      ref={frame}
      class="player"
      aria-label={t("Player")}
      data-idle={idle && playing && !embedded && !player.problem.value}
      data-embedded={embedded}
      data-fullscreen={fullscreen}
      onPointerMove={(event) => event.pointerType === "mouse" && wake()}
      onPointerDown={({ target }) => (target as Element).closest(".controls") && hold()}
      onClick={wake}
      onKeyDown={wake}
    >
      {/* biome-ignore lint/a11y/useMediaCaption: tracks are added as members upload them. */}
      <video
        ref={video}
        playsInline
        preload="auto"
        hidden={!player.video.value}
        onDblClick={actions.toggleFullscreen}
      />
      <div ref={embed} class="player-embed" hidden={!embedded} />
      <div class="player-overlays">
        <slots.Overlays />
      </div>
      <div class="player-notices">
        <Hints onUnblock={unblock} />
        <StatusOverlay
          FirstVideo={slots.FirstVideo}
          gestures={actions.gestures}
          onRetry={() => follower.current?.retry()}
          onUnblock={unblock}
        />
        <slots.Notices />
      </div>
      <Controls {...actions} {...slots} />
      <slots.Device {...actions} />
    </section>
  );
}

function useIdle() {
  const idle = useSignal(true);
  const held = useSignal(false);
  const timer = useRef(0);
  const wake = () => {
    idle.value = false;
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => {
      idle.value = true;
    }, IDLE_MS);
  };
  /** Until the pointer is lifted, wherever that is. */
  const hold = () => {
    const lifted = new AbortController();
    const release = () => {
      lifted.abort();
      held.value = false;
      wake();
    };
    held.value = true;
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, release, { signal: lifted.signal });
    }
  };
  return { idle: idle.value && !held.value, wake, hold };
}

/**
 * The whole player goes full screen, overlays and all. An iPhone allows that only for a bare
 * video, so there the player fills the browser's window instead (see player.css).
 */
function toggleFullscreen(frame: HTMLElement | null, player: PlayerState): void {
  if (document.fullscreenElement) void document.exitFullscreen();
  else if (document.fullscreenEnabled) frame?.requestFullscreen().catch(() => {});
  else player.fullscreen.value = !player.fullscreen.value;
}

function useFullscreenState(player: PlayerState): void {
  useEffect(() => {
    const update = () => {
      player.fullscreen.value = document.fullscreenElement !== null;
    };
    document.addEventListener("fullscreenchange", update);
    return () => document.removeEventListener("fullscreenchange", update);
  }, [player]);
}
