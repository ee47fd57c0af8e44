import { useComputed, useSignal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import type { Chapter } from "../net/protocol.ts";
import { formatPosition } from "../ui/format.ts";
import { type Gestures, NOT_ALLOWED } from "./gestures.ts";
import { usePlayer } from "./state.ts";

/** The thumb's centre stops half its width short of each end. */
const THUMB_PIXELS = 13;

export function SeekBar({ gestures }: { gestures: Gestures }) {
  const player = usePlayer();
  const duration = gestures.duration ?? 0;
  const chapters = player.chapters.value;
  const pointedAt = useSignal<number | undefined>(undefined);
  useLayoutEffect(() => () => gestures.cancelScrub(), [gestures]);
  // Rounded, so that the bar is not redrawn at every tick.
  const room = useComputed(() => Math.round(player.roomPosition.value * 10) / 10).value;
  const buffered = useComputed(() => Math.ceil(player.bufferedUntil.value)).value;
  const position = gestures.target ?? room;
  const shown = gestures.target ?? pointedAt.value;
  const share = (seconds: number) => (duration ? Math.min(1, seconds / duration) : 0);
  const chapter = chapterAt(chapters, position);
  const time = t("{position} of {duration}", {
    position: formatPosition(position),
    duration: formatPosition(duration),
  });
  return (
    <div
      class="seek-bar"
      onPointerMove={({ currentTarget, clientX }) => {
        const { left, width } = currentTarget.getBoundingClientRect();
        const along = (clientX - left - THUMB_PIXELS / 2) / (width - THUMB_PIXELS);
        pointedAt.value = Math.min(Math.max(0, along), 1) * duration;
      }}
      onPointerLeave={() => {
        pointedAt.value = undefined;
      }}
    >
      <input
        type="range"
        class="slider seek"
        aria-label={t("Seek")}
        aria-valuetext={chapter ? `${time}, ${chapter}` : time}
        title={gestures.allowed ? undefined : NOT_ALLOWED}
        min={0}
        max={duration}
        step="any"
        value={position}
        disabled={!gestures.seekable}
        style={{ "--filled": share(position), "--buffered": share(buffered) }}
        onInput={(event) => {
          gestures.scrubTo(event.currentTarget.valueAsNumber);
        }}
        onChange={(event) => gestures.seek(event.currentTarget.valueAsNumber)}
        onPointerCancel={() => gestures.cancelScrub()}
        // A drag that ends where it began fires no change.
        onPointerUp={() => setTimeout(() => gestures.cancelScrub())}
      />
      {chapters.map(
        ({ start }, index) =>
          start > 0 &&
          start < duration && (
            <span key={index} class="seek-chapter" style={{ "--at": share(start) }} />
          ),
      )}
      {shown !== undefined && duration > 0 && (
        <span class="seek-label small" style={{ "--at": share(shown) }} aria-hidden="true">
          <bdi class="truncate">{chapterAt(chapters, shown)}</bdi>
          {formatPosition(shown)}
        </span>
      )}
    </div>
  );
}

function chapterAt(chapters: Chapter[], position: number): string | undefined {
  const index = chapters.findLastIndex(({ start }) => start <= position);
  return index < 0
    ? undefined
    : chapters[index]?.title || t("Chapter {number}", { number: index + 1 });
}
