// Fills the menus with a stream's own sounds and picture sizes, and applies the viewer's preferences.
import { t } from "../../language/text.ts";
import { preferredSize, preferredSound } from "../state.ts";
import {
  findSize,
  findSound,
  lines,
  type Size,
  type Sound,
  soundLabels,
  type WantedSize,
  wantedSound,
} from "../tracks.ts";
import type { SourceContext } from "./source.ts";

type Menus = SourceContext["player"];

export const SUBTITLES_MISSING = t("This stream's subtitles could not be loaded.");

/** `usual` is the one that plays unless `select` is called. */
export function offerSounds(
  player: Menus,
  sounds: Sound[],
  usual: number,
  select: (index: number) => void,
): void {
  const labels = soundLabels(sounds);
  const show = (current: number) => {
    player.sounds.value = sounds.map((sound, index) => ({
      label: labels[index] ?? "",
      chosen: index === current,
      choose: () => {
        preferredSound.value = wantedSound(sound);
        select(index);
        show(index);
      },
    }));
  };
  const wanted = findSound(sounds, preferredSound.value);
  if (wanted) select(sounds.indexOf(wanted));
  show(wanted ? sounds.indexOf(wanted) : Math.max(0, usual));
}

/** A chosen size is a limit, below which the stream still adapts. `all` are given smallest first. */
export function offerSizes<Picture extends Size>(
  player: Menus,
  all: Picture[],
  limitTo: (picture: Picture | undefined) => void,
): void {
  const pictures = all.filter((each) => each.height).reverse();
  const wanted = preferredSize.value;
  const limit = typeof wanted === "number" ? findSize(pictures, wanted) : undefined;
  limitTo(limit);
  const sizes = [...new Set(pictures.map(lines))];
  const options: WantedSize[] = sizes.length > 1 ? ["auto", ...sizes] : [];
  player.sizes.value = options.map((size) => ({
    label: size === "auto" ? t("Auto") : `${size}p`,
    chosen: size === (limit ? lines(limit) : "auto"),
    choose: () => {
      preferredSize.value = size;
      offerSizes(player, all, limitTo);
    },
  }));
}
