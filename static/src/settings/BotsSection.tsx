import { useSignal } from "@preact/signals";
import { LIFETIMES } from "../invites/sharing.tsx";
import { rich, t } from "../language/text.ts";
import type { BotItem, BotToken } from "../net/protocol.ts";
import { useDraft } from "../people/drafts.tsx";
import { RevokeBot } from "../people/PersonActions.tsx";
import { PersonRow } from "../people/PersonRow.tsx";
import {
  eachPermission,
  inWords,
  mayManage,
  PERMISSIONS,
  PermissionChecks,
} from "../people/roles.tsx";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Copyable, Field, FormError, Select } from "../ui/Field.tsx";
import { formatDateTime } from "../ui/format.ts";
import { useSubmit } from "../ui/useRequest.ts";

export function BotsSection() {
  const bots = useRoom().observe("bots").value?.items ?? [];
  return (
    <>
      <NewBotForm />
      {bots.length > 0 && (
        <ul class="ruled" aria-label={t("Bots")}>
          {bots.map((bot) => (
            <BotRow key={bot.id} bot={bot} />
          ))}
        </ul>
      )}
    </>
  );
}

const NEW_BOT = { name: "", lifetime: "", ...eachPermission(() => false) };

function NewBotForm() {
  const room = useRoom();
  const draft = useDraft("Bots", NEW_BOT);
  const { name, lifetime } = draft.values;
  const permissions = PERMISSIONS.filter((each) => draft.values[each]);
  const made = useSignal<BotToken | undefined>(undefined);
  const { onSubmit, busy, error } = useSubmit(async () => {
    const fields = {
      name: name.trim(),
      permissions,
      expires_in: Number(lifetime) || null,
    };
    made.value = await room.commandOnce("bot.create", fields);
    draft.clear();
  });
  return (
    <>
      <form class="stack" onSubmit={onSubmit}>
        <div class="field-pair">
          <Field label={t("Bot's name")} value={draft.text("name")} maxLength={64} required />
          <Select
            label={t("Expires")}
            value={lifetime}
            options={LIFETIMES}
            onChange={(lifetime) => draft.change({ lifetime })}
          />
        </div>
        <PermissionChecks
          legend={t("The bot may")}
          chosen={permissions}
          grantable={(each) => room.can(each)}
          onChange={(each, on) => draft.change({ [each]: on })}
        />
        <FormError message={error} />
        <Button type="submit" tone="primary" disabled={busy}>
          {t("Make bot")}
        </Button>
      </form>
      {made.value && (
        <Dialog
          title={t("Token for {name}", { name: made.value.user.name })}
          onClose={() => (made.value = undefined)}
        >
          <p class="muted">
            {t("Copy it now: it is not shown again. Keep it as you would a password.")}
          </p>
          <Copyable label={t("Bot token")} text={made.value.token} />
          <p class="muted">{t("It works only in the room with this id:")}</p>
          <Copyable label={t("Room id")} text={room.id} />
        </Dialog>
      )}
    </>
  );
}

function BotRow({ bot }: { bot: BotItem }) {
  const room = useRoom();
  const note = (
    <>
      {rich("By <bdi>{name}</bdi>", { name: bot.maker.name })} · {inWords(bot.permissions)}
      {bot.expires_at !== null &&
        ` · ${t("until {time}", { time: formatDateTime(bot.expires_at) })}`}
    </>
  );
  return (
    <PersonRow person={bot} note={note}>
      {mayManage(room, bot.role) && <RevokeBot bot={bot} />}
    </PersonRow>
  );
}
