import { signal, useComputed } from "@preact/signals";
import { Maximize, Minimize, Pause, Play, RotateCcw, Volume2, VolumeX } from "lucide-preact";
import type { ComponentType } from "preact";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { formatNumber, formatPercent, formatPosition } from "../ui/format.ts";
import { type Actions, type Gestures, NOT_ALLOWED } from "./gestures.ts";
import { releaseFocus } from "./keys.ts";
import { SeekBar } from "./SeekBar.tsx";
import { MAX_YOUTUBE_RATE, sourceKind } from "./sources/kind.ts";
import { muted, usePlayer, volume } from "./state.ts";
import { TrackMenu } from "./TrackMenu.tsx";

const RATES = [0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 3, 4];

/** iOS leaves the volume to its buttons. It may echo a new value for a moment before dropping it. */
const volumeWorks = signal(true);
const probe = Object.assign(new Audio(), { volume: 0.5 });
setTimeout(() => {
  volumeWorks.value = probe.volume === 0.5;
});

type Slots = Record<"PlaybackControls" | "ViewerControls", ComponentType>;

export function Controls({ gestures, toggleSound, toggleFullscreen, ...slots }: Actions & Slots) {
  const player = usePlayer();
  const live = player.loaded.value?.duration === Infinity;
  const { media, item } = useRoom().observe("playback").value ?? {};
  // A file without a length need not be live.
  const endless = ["file", "local"].includes(sourceKind(item?.url ?? "")) ? (
    <span class="controls-time">{t("No length")}</span>
  ) : (
    <span class="controls-time controls-live">{t("Live")}</span>
  );
  const fullscreen = player.fullscreen.value;
  const fullscreenButton = (
    <IconButton
      label={fullscreen ? t("Exit full screen") : t("Full screen")}
      icon={fullscreen ? Minimize : Maximize}
      onClick={toggleFullscreen}
    />
  );
  if (!media) {
    // An iPhone has no other way out.
    return fullscreen ? (
      <div class="controls" dir="ltr">
        <div class="controls-end">{fullscreenButton}</div>
      </div>
    ) : null;
  }
  return (
    <div class="controls" dir="ltr">
      {/* A new bar for each item ends a drag that was meant for the one before. */}
      {!live && <SeekBar key={media} gestures={gestures} />}
      <div class="controls-start">
        <PlayButton gestures={gestures} />
        <slots.PlaybackControls />
        <Sound onToggle={toggleSound} />
      </div>
      {live ? endless : <Time gestures={gestures} />}
      <div class="controls-end">
        <slots.ViewerControls />
        <TrackMenu />
        {!live && <Speed gestures={gestures} />}
        {fullscreenButton}
      </div>
    </div>
  );
}

type Props = { gestures: Gestures };

function PlayButton({ gestures }: Props) {
  const playing = useComputed(() => gestures.playing).value;
  const finished = useComputed(() => gestures.finished).value;
  const [label, title, icon] = playing
    ? [t("Pause"), t("Pause for everyone (k)"), Pause]
    : finished
      ? [t("Replay"), t("Replay for everyone (k)"), RotateCcw]
      : [t("Play"), t("Play for everyone (k)"), Play];
  return (
    <IconButton
      class={finished ? "" : "controls-solid"}
      label={label}
      title={gestures.allowed ? title : NOT_ALLOWED}
      icon={icon}
      disabled={!gestures.allowed}
      onClick={() => gestures.toggle()}
    />
  );
}

function Time({ gestures }: Props) {
  const player = usePlayer();
  const position = useComputed(() => formatPosition(gestures.target ?? player.roomPosition.value));
  const { duration } = gestures;
  // As wide as it will ever be, so that the seek bar beside it keeps its length during a drag.
  const characters = formatPosition(duration ?? 0).length;
  return (
    <span class="controls-time" style={{ "--characters": characters }}>
      {position}
      {duration !== undefined && <span class="controls-length"> / {formatPosition(duration)}</span>}
    </span>
  );
}

function Sound({ onToggle }: { onToggle(): void }) {
  const soundBlocked = usePlayer().autoplay.value !== "allowed";
  const level = muted.value || soundBlocked ? 0 : volume.value;
  return (
    <>
      <IconButton
        label={level ? t("sound::Mute") : t("sound::Unmute")}
        icon={level ? Volume2 : VolumeX}
        onClick={onToggle}
      />
      <input
        type="range"
        hidden={!volumeWorks.value}
        class="slider volume"
        aria-label={t("Volume")}
        aria-valuetext={formatPercent(level)}
        min={0}
        max={1}
        step={0.05}
        value={level}
        style={{ "--filled": level }}
        onInput={(event) => {
          const chosen = event.currentTarget.valueAsNumber;
          if (!level) onToggle();
          volume.value = chosen;
        }}
      />
    </>
  );
}

function Speed({ gestures }: Props) {
  const playback = useRoom().observe("playback").value;
  const rate = playback?.rate ?? 1;
  const limit = sourceKind(playback?.item?.url ?? "") === "youtube" ? MAX_YOUTUBE_RATE : Infinity;
  const playable = RATES.filter((option) => option <= limit);
  const rates = [...new Set([...playable, rate])].sort((a, b) => a - b);
  return (
    <select
      class="controls-speed"
      aria-label={t("Speed")}
      title={gestures.allowed ? t("Speed for everyone") : NOT_ALLOWED}
      value={rate}
      disabled={!gestures.allowed}
      onChange={({ currentTarget: select }) => {
        gestures.setRate(Number(select.value));
        // It shows the room's speed, which changes only if the server agrees.
        select.value = String(rate);
        releaseFocus(select);
      }}
    >
      {rates.map((option) => (
        <option key={option} value={option}>
          {formatNumber(option, { numberingSystem: "latn" })}×
        </option>
      ))}
    </select>
  );
}
