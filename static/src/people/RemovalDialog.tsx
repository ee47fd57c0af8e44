import { useSignal } from "@preact/signals";
import type { Person } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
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
    ? ["They leave at once, and cannot ask to come back.", "They cannot ask to come back."]
    : ["They leave at once, and may ask to come back.", "They need approval to come back."];
  return (
    <Dialog
      title={banning ? `Ban ${person.name}?` : `Remove ${person.name}?`}
      onClose={props.onClose}
    >
      <p class="muted">{props.gone ? whileOut : whileIn}</p>
      <div>
        {mayPurge && (
          <Check
            label="Delete all their messages"
            checked={purge.value}
            onChange={(on) => (purge.value = on)}
          />
        )}
        <Check
          label="Guard the ways in that they know"
          checked={guard.value}
          onChange={(on) => (guard.value = on)}
        />
      </div>
      <div class="muted removal-effects" role="status">
        {guard.value
          ? "Whoever comes the way they did must then wait for a host."
          : "A private window can bring them back as a newcomer."}
        <EffectsOf command={{ type, fields }} ifNone="No invite, bot or setting changes." />
      </div>
      <div class="dialog-actions">
        <Button onClick={props.onClose}>Cancel</Button>
        <Button tone="danger" disabled={busy} onClick={onSubmit}>
          {banning ? "Ban" : "Remove"}
        </Button>
      </div>
    </Dialog>
  );
}
