import { Minus, Plus } from "lucide-preact";
import { t } from "../language/text.ts";
import { IconButton } from "../ui/Button.tsx";
import { formatPercent } from "../ui/format.ts";
import { SIZES, size } from "./preferences.ts";

export function SizeChoice() {
  const smaller = SIZES.findLast((each) => each < size.value) ?? size.value;
  const larger = SIZES.find((each) => each > size.value) ?? size.value;
  return (
    <div class="row subtitle-offset">
      <span class="grow small">{t("subtitles::Size")}</span>
      <IconButton
        label={t("Make subtitles smaller")}
        icon={Minus}
        onClick={() => (size.value = smaller)}
      />
      <output class="subtitle-size">{formatPercent(size.value)}</output>
      <IconButton
        label={t("Make subtitles larger")}
        icon={Plus}
        onClick={() => (size.value = larger)}
      />
    </div>
  );
}
