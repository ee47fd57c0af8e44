import { useSignal } from "@preact/signals";
import { t } from "../language/text.ts";
import type { Person } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Dialog, DialogActions } from "../ui/Dialog.tsx";
import { Check } from "../ui/Field.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { EffectsOf } from "./effects.tsx";

export type RemovalType = "member.kick" | "member.ban";

export function RemovalDialog(props: {
  type: RemovalType;
  person: Person;
  /** They are out already. */
  gone?: boolean;
  onDone(): void;
  onClose(): void;
}) {
  const { type, person } = props;
  const room = useRoom();
  const guard = useSignal(true);
  const purge = useSignal(false);
  const mayPurge = room.can("chat.moderate");
  const fields = { user: person.id, guard: guard.value };
  const { onSubmit, busy } = useSubmit(() =>
    room
      .command(type, { ...fields, purge: mayPurge && purge.value })
      .then(props.onDone, toastError),
  );
  const banning = type === "member.ban";
  const [whileIn, whileOut] = banning
    ? [t("They leave at once, and cannot ask to come back."), t("They cannot ask to come back.")]
    : [t("They leave at once, and may ask to come back."), t("They need approval to come back.")];
  return (
    <Dialog
      title={
        banning
          ? t("Ban {name}?", { name: person.name })
          : t("Remove {name}?", { name: person.name })
      }
      onClose={props.onClose}
    >
      <p class="muted">{props.gone ? whileOut : whileIn}</p>
      <div>
        {mayPurge && (
          <Check
            label={t("Delete all their messages")}
            checked={purge.value}
            onChange={(on) => (purge.value = on)}
          />
        )}
        <Check
          label={t("Guard the ways in that they know")}
          checked={guard.value}
          onChange={(on) => (guard.value = on)}
        />
      </div>
      <div class="muted removal-effects" role="status">
        {guard.value
          ? t("Whoever comes the way they did must then wait for a host.")
          : t("A private window can bring them back as a newcomer.")}
        <EffectsOf command={{ type, fields }} ifNone={t("No invite, bot or setting changes.")} />
      </div>
      <DialogActions tone="danger" disabled={busy} onClick={onSubmit} onCancel={props.onClose}>
        {banning ? t("Ban") : t("person::Remove")}
      </DialogActions>
    </Dialog>
  );
}
