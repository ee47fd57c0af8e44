import "./player.css";
import { useComputed, useSignal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { usePlayer, useRoom } from "../room/context.ts";
import { Overlays } from "../room/slots.tsx";
import { Controls } from "./Controls.tsx";
import { Curtain } from "./Curtain.tsx";
import { Follower } from "./follower.ts";
import { toggleFullscreen, useFullscreenState } from "./fullscreen.ts";
import { Hints } from "./Hints.tsx";
import { type Actions, useShortcuts } from "./shortcuts.ts";
import { muted, volume } from "./sound.ts";
import { Transport } from "./transport.ts";

const IDLE_MS = 3_000;

export function Player() {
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
      transport: new Transport(room, player),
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

  const { idle, wake } = useIdle();
  const playing = useComputed(() => actions.transport.playing).value;
  const item = room.observe("playback").value?.item;
  // An iframe swallows pointer movement, so its controls stay in view, below it.
  const embedded = Boolean(item) && !player.video.value;
  return (
    <section
      ref={frame}
      class="player"
      aria-label="Player"
      data-idle={idle && playing && !embedded && !player.problem.value}
      data-embedded={embedded}
      data-fullscreen={player.fullscreen.value}
      onPointerMove={(event) => event.pointerType === "mouse" && wake()}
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
      <Curtain
        transport={actions.transport}
        onRetry={() => follower.current?.retry()}
        onUnblock={unblock}
      />
      <div class="player-overlays">
        <Overlays />
      </div>
      <Hints onUnblock={unblock} />
      {item && <Controls {...actions} />}
    </section>
  );
}

function useIdle() {
  const idle = useSignal(true);
  const timer = useRef(0);
  const wake = () => {
    idle.value = false;
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => {
      idle.value = true;
    }, IDLE_MS);
  };
  return { idle: idle.value, wake };
}
