import { useSignal } from "@preact/signals";
import { Hourglass, UserCheck } from "lucide-preact";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Select } from "../ui/Field.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { confirmReady } from "./reporter.ts";

const WAITS = [0, 5, 10, 20, 30];

export function ReadyCheckButton() {
  const room = useRoom();
  const media = room.observe("playback").value?.media;
  if (!media || !room.can("playback.control")) return null;
  const ask = async () =>
    confirmReady(room, (await room.command("playback.ready_check", { media })).cue);
  return (
    <Button
      class="item-action"
      tone="quiet"
      icon={UserCheck}
      title={t("Ask everyone whether they are ready, then count down")}
      onClick={() => ask().catch(toastError)}
    >
      <span class="item-action-label">{t("Ready check")}</span>
    </Button>
  );
}

export function WaitSetting() {
  const room = useRoom();
  const open = useSignal(false);
  const seconds = room.observe("playback").value?.max_wait ?? 0;
  const waits = [...new Set([...WAITS, seconds])].sort((a, b) => a - b);
  const save = (chosen: string) =>
    room.command("playback.options", { max_wait: Number(chosen) }).catch(toastError);
  const show = (shown: boolean) => () => {
    open.value = shown;
  };
  return (
    <>
      <IconButton label={t("Waiting for viewers")} icon={Hourglass} onClick={show(true)} />
      {open.value && (
        <Dialog title={t("Waiting for viewers")} onClose={show(false)}>
          <p class="muted">
            {t(
              "On a new video or a seek, the room holds until everyone has loaded. Someone who misses the deadline is not waited for again until they catch up.",
            )}
          </p>
          <Select
            label={t("Wait at most")}
            value={String(seconds)}
            options={waits.map((wait) => [
              String(wait),
              wait
                ? t("{wait, plural, one {# second} other {# seconds}}", { wait })
                : t("Do not wait"),
            ])}
            onChange={save}
          />
        </Dialog>
      )}
    </>
  );
}
