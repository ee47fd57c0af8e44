// The bots and invites that an action revokes or guards: in words, and as a warning beforehand.

import { useSignal } from "@preact/signals";
import { rich, t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { Commands, Effects, InviteName, SomeInvites } from "../net/protocol.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { Confirm } from "../ui/Dialog.tsx";
import { shortLists } from "../ui/format.ts";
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
  return label || t("Link {id}", { id: id.slice(0, 4) });
}

/** `count` may be more than there are names. */
function listed(all: string[], count = all.length) {
  const names = shortLists
    .formatToParts(all)
    .map(({ type, value }, index) => (type === "element" ? <bdi key={index}>{value}</bdi> : value));
  const more = count - all.length;
  return {
    count,
    names: more > 0 ? rich("{names} and {more, number} more", { names, more }) : names,
  };
}

/** `except` is a bot that the action names itself. */
export function EffectLines(props: { effects: Effects; done?: boolean; except?: string }) {
  const { effects, done, except } = props;
  const invites = ({ items, count }: SomeInvites) => listed(items.map(inviteName), count);
  const bots = listed(effects.bots.filter(({ id }) => id !== except).map(({ name }) => name));
  const [revoked, guarded] = [invites(effects.revoked), invites(effects.guarded)];
  return (
    <span class="effects">
      {bots.count > 0 && (
        <span>
          {done
            ? rich(
                "{count, plural, one {Revoked the bot {names}.} other {Revoked the bots {names}.}}",
                bots,
              )
            : rich(
                "{count, plural, one {Revokes the bot {names}.} other {Revokes the bots {names}.}}",
                bots,
              )}
        </span>
      )}
      {revoked.count > 0 && (
        <span>
          {done
            ? rich(
                "{count, plural, one {Revoked the invite {names}.} other {Revoked the invites {names}.}}",
                revoked,
              )
            : rich(
                "{count, plural, one {Revokes the invite {names}.} other {Revokes the invites {names}.}}",
                revoked,
              )}
        </span>
      )}
      {guarded.count > 0 && (
        <span>
          {done
            ? rich(
                "{count, plural, one {Turned on approval for the invite {names}.} other {Turned on approval for the invites {names}.}}",
                guarded,
              )
            : rich(
                "{count, plural, one {Turns on approval for the invite {names}.} other {Turns on approval for the invites {names}.}}",
                guarded,
              )}
        </span>
      )}
      {effects.approval && (
        <span>
          {done
            ? t("Turned on approval for the whole room.")
            : t("Turns on approval for the whole room.")}
        </span>
      )}
    </span>
  );
}

/** For the text of a confirmation. */
export function EffectsOf(props: { command: Planned; except?: string; ifNone?: string }) {
  const { command, except, ifNone } = props;
  const room = useRoom();
  const asked = JSON.stringify(command);
  const { reply, error, loading } = useFetched(() => preview(room, [command]), [asked]);
  if (loading)
    return <span class="effects">{t("Checking which invites and bots this affects…")}</span>;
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
export function useConfirmedCommands() {
  const room = useRoom();
  const asking = useSignal<
    { action: string; effects: Effects; answer(agreed: boolean): void } | undefined
  >(undefined);
  /** Resolves with false if the host cancels. */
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
      title={t("This also revokes access")}
      action={question.action}
      onConfirm={() => question.answer(true)}
      onClose={() => question.answer(false)}
    >
      {t("What is revoked cannot be brought back.")}
      <EffectLines effects={question.effects} />
    </Confirm>
  );
  return { send, warning };
}
