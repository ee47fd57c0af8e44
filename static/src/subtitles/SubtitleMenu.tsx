import { Captions, CaptionsOff, Minus, Plus, Upload } from "lucide-preact";
import { useId } from "preact/hooks";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Popover } from "../ui/Popover.tsx";
import { managing } from "./ManageDialog.tsx";
import { chooseTrack, chosenTrack, offsetOf, setOffset, styled } from "./preferences.ts";
import { SizeChoice } from "./SizeChoice.tsx";
import { stylable } from "./StyledCues.tsx";
import type { Track } from "./tracks.ts";
import { useTracks } from "./useTracks.ts";

const STEP_SECONDS = 0.25;

export function SubtitleMenu() {
  const room = useRoom();
  const group = useId();
  const item = room.observe("playback").value?.item;
  const { tracks, loading, error, fontProblems } = useTracks(item);
  const mayChange = room.can("playlist.add") || room.can("playlist.manage");
  if (!item || !(tracks.length || mayChange)) return null;

  const chosen = chosenTrack(tracks);
  const manage = ({ currentTarget }: Event) => {
    (currentTarget as Element).closest<HTMLElement>("[popover]")?.hidePopover();
    managing.value = item.id;
  };
  return (
    <Popover label={t("Subtitles")} icon={chosen ? Captions : CaptionsOff}>
      <div class="track-menu">
        {tracks.length === 0 ? (
          <p class="muted small">
            {loading ? t("Looking for subtitles…") : t("Nobody has added subtitles to this yet.")}
          </p>
        ) : (
          <fieldset>
            <legend class="muted small">{t("Subtitles, just for you")}</legend>
            {[undefined, ...tracks].map((track) => (
              <label key={track?.id ?? "off"} class="row">
                <input
                  type="radio"
                  name={group}
                  checked={track === chosen}
                  disabled={Boolean(track?.unsupported)}
                  onChange={() => chooseTrack(track)}
                />
                <span>
                  <bdi>{track?.label ?? t("subtitles::Off")}</bdi>
                  {track?.unsupported && <span class="muted small"> {track.unsupported}</span>}
                </span>
              </label>
            ))}
          </fieldset>
        )}
        {error && (
          <p class="muted small">
            {t("The film’s own subtitles cannot be listed. {why}", { why: error })}
          </p>
        )}
        {chosen && stylable.value && <Styling problems={fontProblems} />}
        {chosen && <SizeChoice />}
        {chosen && <Offset track={chosen} />}
        {mayChange && (
          <Button icon={Upload} onClick={manage}>
            {item.subtitles.length ? t("Add or remove…") : t("Add subtitles…")}
          </Button>
        )}
      </div>
    </Popover>
  );
}

function Styling({ problems }: { problems: string[] }) {
  return (
    <div class="subtitle-styling">
      <label class="row">
        <input
          type="checkbox"
          checked={styled.value}
          onChange={({ currentTarget }) => {
            styled.value = currentTarget.checked;
          }}
        />
        {t("Author’s styling")}
      </label>
      {styled.value &&
        problems.map((problem) => (
          <p key={problem} class="muted small">
            {problem}
          </p>
        ))}
    </div>
  );
}

function Offset({ track }: { track: Track }) {
  const offset = offsetOf(track);
  const shift = (steps: number) => () => setOffset(track, offset + steps * STEP_SECONDS);
  return (
    <div class="row subtitle-offset">
      <span class="grow small" aria-hidden="true">
        {t("Delay (s)")}
      </span>
      <IconButton label={t("Show subtitles earlier")} icon={Minus} onClick={shift(-1)} />
      <input
        class="input"
        type="number"
        aria-label={t("Delay in seconds")}
        step={0.05}
        value={offset}
        onChange={({ currentTarget }) => setOffset(track, currentTarget.valueAsNumber || 0)}
      />
      <IconButton label={t("Show subtitles later")} icon={Plus} onClick={shift(1)} />
    </div>
  );
}
