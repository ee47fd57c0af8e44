// The bots and invites that an action revokes or guards: in words, and as a warning beforehand.
import { useSignal } from "@preact/signals";
import { Fragment } from "preact";
import { api } from "../net/http.ts";
import type { Commands, Effects, InviteName, SomeInvites } from "../net/protocol.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { Confirm } from "../ui/Dialog.tsx";
import { useFetched } from "../ui/useRequest.ts";

export type Planned = {
  [Type in keyof Commands]: { type: Type; fields: Commands[Type] };
}[keyof Commands];

/** A command that waits for its preview must not run long after the click. */
const MAX_WAIT_MS = 5_000;

function preview(room: RoomStore, commands: Planned[]): Promise<Effects> {
  const input = { room: room.id, body: { commands } };
  return api("POST /api/rooms/{room}/effects", input, AbortSignal.timeout(MAX_WAIT_MS));
}

/** By its id and not its code, since History must hold no part of a secret. */
export function inviteName({ id, label }: InviteName): string {
  return label || `Link ${id.slice(0, 4)}`;
}

function Named(props: { noun: string; names: string[]; count: number }) {
  const { noun, names, count } = props;
  return (
    <>
      the {count === 1 ? noun : `${noun}s`}
      {names.map((name, index) => (
        <Fragment key={index}>
          {index ? ", " : " "}
          <bdi>{name}</bdi>
        </Fragment>
      ))}
      {count > names.length && ` and ${count - names.length} more`}
    </>
  );
}

/** `except` is a bot that the action names itself. */
export function EffectLines(props: { effects: Effects; done?: boolean; except?: string }) {
  const { revoked, guarded, approval } = props.effects;
  const bots = props.effects.bots.filter(({ id }) => id !== props.except).map(({ name }) => name);
  const [revokes, turns] = props.done ? ["Revoked", "Turned"] : ["Revokes", "Turns"];
  const invites = ({ items, count }: SomeInvites) => (
    <Named noun="invite" names={items.map(inviteName)} count={count} />
  );
  return (
    <span class="effects">
      {bots.length > 0 && (
        <span>
          {revokes} <Named noun="bot" names={bots} count={bots.length} />.
        </span>
      )}
      {revoked.count > 0 && (
        <span>
          {revokes} {invites(revoked)}.
        </span>
      )}
      {guarded.count > 0 && (
        <span>
          {turns} on approval for {invites(guarded)}.
        </span>
      )}
      {approval && <span>{turns} on approval for the whole room.</span>}
    </span>
  );
}

/** For the text of a confirmation. */
export function EffectsOf(props: { command: Planned; except?: string; ifNone?: string }) {
  const { command, except, ifNone } = props;
  const room = useRoom();
  const asked = JSON.stringify(command);
  const { reply, error, loading } = useFetched(() => preview(room, [command]), [asked]);
  if (loading) return <span class="effects">Checking which invites and bots this affects…</span>;
  if (!reply) return <span class="effects">{error}</span>;
  const { bots, revoked, guarded, approval } = reply;
  const any = bots.length || revoked.count || guarded.count || approval;
  return any ? (
    <EffectLines effects={reply} except={except} />
  ) : (
    <span class="effects">{ifNone}</span>
  );
}

/** For actions that ask first only if they would revoke something. Render `warning`. */
export function useCautiousCommands() {
  const room = useRoom();
  const asking = useSignal<
    { action: string; effects: Effects; answer(agreed: boolean): void } | undefined
  >(undefined);
  /** Resolves with false if the host thought better of it. */
  const send = async (action: string, ...commands: Planned[]): Promise<boolean> => {
    const effects = await preview(room, commands);
    if (effects.bots.length || effects.revoked.count) {
      const agreed = await new Promise((answer) => (asking.value = { action, effects, answer }));
      asking.value = undefined;
      if (!agreed) return false;
    }
    for (const { type, fields } of commands) await room.command(type, fields);
    return true;
  };
  const question = asking.value;
  const warning = question && (
    <Confirm
      title="This also revokes access"
      action={question.action}
      onConfirm={() => question.answer(true)}
      onClose={() => question.answer(false)}
    >
      What is revoked cannot be brought back.
      <EffectLines effects={question.effects} />
    </Confirm>
  );
  return { send, warning };
}
