import { t } from "../language/text.ts";
import type { Settings } from "../net/protocol.ts";
import { SaveRow, SECRET_FORM, useDraft } from "../people/drafts.tsx";
import { useRoom } from "../room/store.ts";
import { ConfirmButton } from "../ui/Dialog.tsx";
import { Check, Field, FormError, Select } from "../ui/Field.tsx";
import { toast } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";

export function RoomSection() {
  const settings = useRoom().observe("settings").value;
  return settings ? <RoomForm settings={settings} /> : null;
}

function RoomForm({ settings }: { settings: Settings }) {
  const room = useRoom();
  const { has_password } = settings;
  const draft = useDraft("Room", {
    name: settings.name,
    join_policy: settings.join_policy,
    approval: settings.approval,
    listed: settings.listed,
    seats: String(settings.max_members),
    removePassword: false as boolean,
  });
  const secret = useDraft(SECRET_FORM, { password: "" });
  const { change } = draft;
  const clear = () => {
    draft.clear();
    secret.clear();
  };
  const { onSubmit, busy, error } = useSubmit(async () => {
    const { name, seats, removePassword, ...plain } = draft.edits;
    const { password } = secret.edits;
    const removing = has_password && removePassword;
    if (password && removing)
      throw new Error(t("Type a new password or remove the password, not both."));
    await room.command("settings.update", {
      settings: {
        ...plain,
        name: name?.trim(),
        max_members: seats === undefined ? undefined : Number(seats),
        password: removing ? null : password,
      },
    });
    clear();
    toast(t("Settings saved"));
  });
  const { join_policy, approval, listed, removePassword } = draft.values;
  const open = join_policy === "open";
  return (
    <>
      <form class="stack" onSubmit={onSubmit}>
        <Field label={t("Room name")} value={draft.text("name")} maxLength={120} required />
        <div class="field-pair">
          <Select
            label={t("Who can join")}
            value={join_policy}
            options={[
              ["invite", t("People with an invite")],
              ["open", t("Anyone with the address")],
            ]}
            onChange={(join_policy) => change({ join_policy })}
          />
          <Field label={t("Seats")} type="number" value={draft.text("seats")} required />
        </div>
        <Field
          label={has_password ? t("New password") : t("Password")}
          type="password"
          autocomplete="new-password"
          value={secret.text("password")}
          placeholder={has_password ? t("password::Unchanged") : t("password::None")}
          hint={t("Only newcomers are asked for it.")}
        />
        <div>
          {has_password && (
            <Check
              label={t("Remove the password")}
              checked={removePassword}
              onChange={(removePassword) => change({ removePassword })}
            />
          )}
          <Check
            label={t("A host must approve each newcomer")}
            checked={approval}
            onChange={(approval) => change({ approval })}
          />
          {open && settings.join_policy !== "open" && !approval && !settings.approval && (
            <p class="muted small">
              {t("If anyone was removed with the ways in guarded, opening the room turns this on.")}
            </p>
          )}
          <Check
            label={
              open ? t("List on the front page") : t("List on the front page (open rooms only)")
            }
            checked={listed && open}
            disabled={!open}
            onChange={(listed) => change({ listed })}
          />
          {listed && open && (
            <p class="muted small">
              {t(
                "It shows how many are watching. Unless the room has a password or approval, it also shows the title of what is on.",
              )}
            </p>
          )}
        </div>
        <FormError message={error} />
        <SaveRow edited={draft.edited || secret.edited} busy={busy} onDiscard={clear} />
      </form>
      {room.observe("me").value?.role === "owner" && (
        <div class="row spread ruled">
          <p class="muted small">{t("To hand the room over, choose someone under People.")}</p>
          <ConfirmButton
            action={t("Delete room")}
            question={t("Delete this room?")}
            onConfirm={() => room.command("room.delete", {})}
          >
            {t("It closes for everyone, with its playlist and chat. This cannot be undone.")}
          </ConfirmButton>
        </div>
      )}
    </>
  );
}
