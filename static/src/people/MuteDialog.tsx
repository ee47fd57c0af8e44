import { useSignal } from "@preact/signals";
import { t } from "../language/text.ts";
import type { Person } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Dialog, DialogActions } from "../ui/Dialog.tsx";
import { Select } from "../ui/Field.tsx";
import { formatDuration } from "../ui/format.ts";
import { toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { type Planned, useConfirmedCommands } from "./effects.tsx";
import { NewcomerSelect, newcomerFields, newcomerRule } from "./mutes.tsx";

const LENGTHS = [60, 600, 3_600, 86_400, 604_800];
const FOR_GOOD = "0";

export function MuteDialog(props: {
  person: Person;
  /** They wait for approval to write, which a timeout would leave as it is. */
  onlyForGood: boolean;
  onDone(): void;
  onClose(): void;
}) {
  const room = useRoom();
  const user = props.person.id;
  const settings = room.observe("settings").value;
  const length = useSignal(props.onlyForGood ? FOR_GOOD : "600");
  const rule = useSignal<string | undefined>(undefined);
  const { send, warning } = useConfirmedCommands();
  const mute = async () => {
    const command: Planned =
      length.value === FOR_GOOD
        ? { type: "member.mute", fields: { user } }
        : { type: "member.timeout", fields: { user, seconds: Number(length.value) } };
    if (!(await send(t("person::Mute"), command))) return;
    if (rule.value) await room.command("newcomers.configure", newcomerFields(rule.value));
    props.onDone();
  };
  // A toast, since a host who has just lost their rank has lost this dialog too.
  const { onSubmit, busy } = useSubmit(() => mute().catch(toastError));
  const lengths = props.onlyForGood ? [] : LENGTHS;
  return (
    <Dialog title={t("Mute {name}?", { name: props.person.name })} onClose={props.onClose}>
      <form class="stack" onSubmit={onSubmit}>
        <p class="muted">{t("They can still watch and read, but cannot write, react or talk.")}</p>
        <Select
          label={t("For how long")}
          value={length.value}
          options={[
            ...lengths.map((seconds) => [String(seconds), formatDuration(seconds)] as const),
            [FOR_GOOD, t("Until a host unmutes them")],
          ]}
          onChange={(chosen) => (length.value = chosen)}
        />
        {settings && (
          <div class="field">
            <NewcomerSelect
              rule={rule.value ?? newcomerRule(settings)}
              onChange={(chosen) => (rule.value = chosen)}
            />
            <p class="muted small">
              {t(
                "A private window brings them back as a newcomer. This applies to everyone who joins from now on.",
              )}
            </p>
          </div>
        )}
        <DialogActions type="submit" tone="primary" disabled={busy} onCancel={props.onClose}>
          {t("person::Mute")}
        </DialogActions>
      </form>
      {warning}
    </Dialog>
  );
}
