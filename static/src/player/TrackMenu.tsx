import { SlidersHorizontal } from "lucide-preact";
import { useId } from "preact/hooks";
import { t } from "../language/text.ts";
import { Popover } from "../ui/Popover.tsx";
import { type Choice, usePlayer } from "./state.ts";

/** Shown only where there is something to choose. */
export function TrackMenu() {
  const { sounds, sizes } = usePlayer();
  if (sounds.value.length < 2 && sizes.value.length < 2) return null;
  return (
    <Popover label={t("Sound and picture")} icon={SlidersHorizontal}>
      <div class="track-menu">
        <Choices legend={t("Sound, just for you")} choices={sounds.value} />
        <Choices legend={t("Picture, just for you")} choices={sizes.value} />
      </div>
    </Popover>
  );
}

function Choices({ legend, choices }: { legend: string; choices: Choice[] }) {
  const group = useId();
  if (choices.length < 2) return null;
  return (
    <fieldset>
      <legend class="muted small">{legend}</legend>
      {choices.map(({ label, chosen, choose }, index) => (
        <label key={index} class="row" title={label}>
          <input type="radio" name={group} checked={chosen} onChange={choose} />
          <bdi class="truncate">{label}</bdi>
        </label>
      ))}
    </fieldset>
  );
}
