// What the device does around the player: its lock screen, and keeping its screen on.
import { useComputed } from "@preact/signals";
import { useStart } from "../club/start.tsx";
import type { Actions } from "../player/gestures.ts";
import { useRoom } from "../room/store.ts";
import { useSecondsUntil } from "../room/useSecondsUntil.ts";
import { LockScreen } from "./LockScreen.tsx";
import { useWakeLock } from "./useWakeLock.ts";

/** A start next week must not keep a forgotten screen on. */
const AWAKE_BEFORE_START_SECONDS = 30 * 60;

export function Device(actions: Actions) {
  const playback = useRoom().observe("playback").value;
  const playing = useComputed(() => actions.gestures.playing).value;
  const start = useStart();
  useWakeLock(playing && playback?.hold !== "unplayable");
  return (
    <>
      {start && !start.problem && <AwakeBefore at={start.at} />}
      {"mediaSession" in navigator && playback?.item && <LockScreen {...actions} />}
    </>
  );
}

function AwakeBefore({ at }: { at: number }) {
  useWakeLock(useSecondsUntil(at) <= AWAKE_BEFORE_START_SECONDS);
  return null;
}
