import { useEffect } from "preact/hooks";
import type { PlayerHandle } from "./handle.ts";

/**
 * The whole player goes full screen, overlays and all. An iPhone allows that only for a bare
 * video, so there the player fills the browser's window instead (see player.css).
 */
export function toggleFullscreen(frame: HTMLElement | null, player: PlayerHandle): void {
  if (document.fullscreenElement) void document.exitFullscreen();
  else if (document.fullscreenEnabled) frame?.requestFullscreen().catch(() => {});
  else player.fullscreen.value = !player.fullscreen.value;
}

export function useFullscreenState(player: PlayerHandle): void {
  useEffect(() => {
    const update = () => {
      player.fullscreen.value = document.fullscreenElement !== null;
    };
    document.addEventListener("fullscreenchange", update);
    return () => document.removeEventListener("fullscreenchange", update);
  }, [player]);
}
