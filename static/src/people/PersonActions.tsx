import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { MemberRights, Mute, Permission, Person, Status } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { ConfirmButton, Dialog } from "../ui/Dialog.tsx";
import { FormError, Select } from "../ui/Field.tsx";
import { Loading } from "../ui/Page.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { useFetched, useSubmit } from "../ui/useRequest.ts";
import { hasEdits, SaveRow, useDraft } from "./drafts.tsx";
import { EffectsOf, type Planned, useConfirmedCommands } from "./effects.tsx";
import { MuteDialog } from "./MuteDialog.tsx";
import { describeMute, UNMUTE_LABELS } from "./mutes.tsx";
import { RemovalDialog, type RemovalType } from "./RemovalDialog.tsx";
import {
  eachPermission,
  mayManage,
  PERMISSIONS,
  PermissionChecks,
  ROLE_NAMES,
  rolesBelowMine,
  toggled,
} from "./roles.tsx";

interface Props {
  person: Person;
  onClose(): void;
}

const ABSENCES: Partial<Record<Status, string>> = {
  left: t("They have left the room."),
  waiting: t("They are waiting to be let in."),
  kicked: t("They were removed from the room."),
  banned: t("They are banned from the room."),
};

function muteOf({ mute, revoke }: MemberRights): Mute | undefined {
  return mute ?? (revoke.includes("chat.send") ? { reason: "muted", until: null } : undefined);
}

/** All that a host can do to one person, in the room or not. It closes when they stop being a host. */
export function PersonActions({ person, onClose }: Props) {
  const room = useRoom();
  const isHost = room.can("members.manage");
  const read = () => api("GET /api/rooms/{room}/people/{user}", { room: room.id, user: person.id });
  // That list is sent again with every change to anyone's rights.
  const reloadOn = isHost && room.observe("waiting").value;
  const { reply, error } = useFetched(read, [reloadOn]);
  // A reading that fails must not close what the host has opened from here.
  const last = useRef(reply);
  last.current = reply ?? last.current;
  const rights = last.current;
  useEffect(() => {
    if (!isHost) onClose();
  }, [isHost]);

  const inside = rights?.status === "member";
  const mute = rights && muteOf(rights);
  return (
    <Dialog title={person.name} onClose={onClose}>
      {!rights && !error && <Loading label={t("Loading…")} />}
      <FormError message={error} />
      {rights && !inside && <p class="muted">{ABSENCES[rights.status]}</p>}
      {mute && <p class="flag mute-state">{describeMute(mute)}</p>}
      {rights && inside && !mayManage(room, rights.role) && (
        <p class="muted">{t("You can act only on people whose role is below yours.")}</p>
      )}
      {rights && (inside ? mayManage(room, rights.role) : !rights.bot) && (
        <>
          <Actions person={person} rights={rights} onClose={onClose} />
          {inside && !rights.bot && (
            <RightsForm user={person.id} saved={rights} read={read} onSaved={onClose} />
          )}
        </>
      )}
    </Dialog>
  );
}

function Actions({ person, rights, onClose }: Props & { rights: MemberRights }) {
  const room = useRoom();
  const user = person.id;
  const { status, bot } = rights;
  const mute = muteOf(rights);
  const asking = useSignal<RemovalType | "mute" | undefined>(undefined);
  const ask = (what: typeof asking.value) => () => (asking.value = what);
  const afterMuting = () => {
    asking.value = undefined;
    if (!hasEdits(room, `role ${user}`) && !hasEdits(room, `permissions ${user}`)) onClose();
  };
  const unmute = () =>
    room.command("member.mute", { user, muted: false }).then(afterMuting, toastError);
  return (
    <div class="person-buttons">
      {mute && room.can("chat.send") && (
        <Button onClick={unmute}>{UNMUTE_LABELS[mute.reason]}</Button>
      )}
      {mute?.reason !== "muted" && status !== "banned" && (
        <Button onClick={ask("mute")}>{t("person::Mute")}</Button>
      )}
      {bot && <RevokeBot bot={person} onRevoked={onClose} />}
      {!bot && (status === "member" || status === "left") && (
        <Button tone="danger" onClick={ask("member.kick")}>
          {t("person::Remove")}
        </Button>
      )}
      {!bot && status !== "banned" && (
        <Button tone="danger" onClick={ask("member.ban")}>
          {t("Ban")}
        </Button>
      )}
      {!bot && status === "banned" && room.can("chat.moderate") && (
        <ConfirmButton
          action={t("Delete their messages")}
          question={t("Delete all messages by {name}?", { name: person.name })}
          onConfirm={() =>
            room.command("member.ban", { user, purge: true, guard: false }).then(onClose)
          }
        >
          {t("This cannot be undone.")}
        </ConfirmButton>
      )}
      {!bot && status === "member" && room.observe("me").value?.role === "owner" && (
        <ConfirmButton
          action={t("Make owner")}
          question={t("Hand the room to {name}?", { name: person.name })}
          onConfirm={() => room.command("room.transfer", { user }).then(onClose)}
        >
          {t("You become a moderator, and only they can hand it back.")}
          <EffectsOf command={{ type: "room.transfer", fields: { user } }} />
        </ConfirmButton>
      )}
      {asking.value === "mute" && (
        <MuteDialog
          person={person}
          onlyForGood={mute?.reason === "newcomer_approval"}
          onDone={afterMuting}
          onClose={ask(undefined)}
        />
      )}
      {asking.value && asking.value !== "mute" && (
        <RemovalDialog
          type={asking.value}
          person={person}
          gone={status !== "member"}
          onDone={onClose}
          onClose={ask(undefined)}
        />
      )}
    </div>
  );
}

export function RevokeBot(props: { bot: { id: string; name: string }; onRevoked?(): void }) {
  const room = useRoom();
  const user = props.bot.id;
  return (
    <ConfirmButton
      action={t("Revoke")}
      question={t("Revoke {name}?", { name: props.bot.name })}
      onConfirm={() => room.command("bot.revoke", { user }).then(props.onRevoked)}
    >
      {t("Its token stops working at once.")}
      <EffectsOf command={{ type: "member.kick", fields: { user } }} except={user} />
    </ConfirmButton>
  );
}

function RightsForm(props: {
  user: string;
  saved: MemberRights;
  read(): Promise<MemberRights>;
  onSaved(): void;
}) {
  const { user, saved } = props;
  const room = useRoom();
  const rank = useDraft(`role ${user}`, { role: saved.role });
  const { role } = rank.values;
  const byRole = room.observe("settings").value?.role_permissions[role] ?? [];
  const had = (permission: Permission) =>
    [...byRole, ...saved.grant].includes(permission) && !saved.revoke.includes(permission);
  const checks = useDraft(`permissions ${user}`, eachPermission(had));
  const clear = () => {
    rank.clear();
    checks.clear();
  };

  const { send, warning } = useConfirmedCommands();
  const { onSubmit, busy, error } = useSubmit(async () => {
    const commands: Planned[] = [];
    if (checks.edited) {
      // Read afresh, so that what another host changed meanwhile stays.
      let { grant, revoke } = await props.read();
      for (const permission of PERMISSIONS.filter((each) => each in checks.edits)) {
        const on = checks.values[permission];
        grant = toggled(grant, permission, on && !byRole.includes(permission));
        revoke = toggled(revoke, permission, !on && byRole.includes(permission));
      }
      commands.push({ type: "member.permissions", fields: { user, grant, revoke } });
    }
    // The role goes last, so that a promotion never includes what was just withheld.
    if (rank.edited) commands.push({ type: "member.role", fields: { user, role } });
    if (!(await send(t("Save"), ...commands))) return;
    clear();
    props.onSaved();
  });
  return (
    <>
      <form class="stack ruled" onSubmit={onSubmit}>
        <Select
          label={t("Role")}
          value={role}
          options={rolesBelowMine(room).map((each) => [each, ROLE_NAMES[each]])}
          onChange={(role) => rank.change({ role })}
        />
        <PermissionChecks
          legend={t("This person may")}
          chosen={PERMISSIONS.filter((each) => checks.values[each])}
          grantable={(each) => had(each) || room.can(each)}
          onChange={(each, on) => checks.change({ [each]: on })}
        />
        <FormError message={error} />
        <SaveRow edited={rank.edited || checks.edited} busy={busy} onDiscard={clear} />
      </form>
      {warning}
    </>
  );
}
