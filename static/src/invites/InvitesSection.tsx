import { useSignal } from "@preact/signals";
import { Copy, QrCode, Trash2 } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { direction } from "../language/current.ts";
import { t } from "../language/text.ts";
import type { InviteItem } from "../net/protocol.ts";
import { useDraft } from "../people/drafts.tsx";
import { inviteName } from "../people/effects.tsx";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Check, Field, FormError, Select } from "../ui/Field.tsx";
import { formatDateTime } from "../ui/format.ts";
import { toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { ReachNote } from "./ShareDialog.tsx";
import { LIFETIMES, useSharing, whyUnusable } from "./sharing.tsx";

type CopyCode = (code: string) => Promise<void>;

export function InvitesSection() {
  const room = useRoom();
  const invites = room.observe("invites").value?.items ?? [];
  const { copy, show, dialog } = useSharing();
  return (
    <>
      <ReachNote />
      <NewInviteForm onMade={copy} />
      <ul class="ruled" aria-label={t("Invites")}>
        {[...invites].reverse().map((invite) => (
          <InviteRow key={invite.id} invite={invite} copy={copy} show={show} />
        ))}
      </ul>
      {dialog}
    </>
  );
}

const NEW_INVITE = { label: "", uses: "", lifetime: "", approval: false };

function NewInviteForm({ onMade }: { onMade: CopyCode }) {
  const room = useRoom();
  // The limits stay while the section is open, for making several invites of one kind.
  const blank = useSignal(NEW_INVITE);
  const draft = useDraft("Invites", blank.value);
  const { label, uses, lifetime, approval } = draft.values;
  const { onSubmit, busy, error } = useSubmit(async () => {
    const { code } = await room.commandOnce("invite.create", {
      label: label.trim(),
      uses: uses ? Number(uses) : null,
      expires_in: Number(lifetime) || null,
      approval,
    });
    blank.value = { ...draft.values, label: "" };
    draft.clear();
    await onMade(code);
  });
  return (
    <form class="stack" onSubmit={onSubmit}>
      <div class="field-pair">
        <Field
          label={t("Who it is for")}
          value={draft.text("label")}
          placeholder={t("Anyone")}
          maxLength={120}
        />
        <Field
          label={t("How many people")}
          type="number"
          value={draft.text("uses")}
          placeholder={t("No limit")}
        />
        <Select
          label={t("Expires")}
          value={lifetime}
          options={LIFETIMES}
          onChange={(lifetime) => draft.change({ lifetime })}
        />
      </div>
      <FormError message={error} />
      <div class="row spread">
        <Check
          label={t("Needs approval")}
          checked={approval}
          onChange={(approval) => draft.change({ approval })}
        />
        <Button type="submit" tone="primary" disabled={busy}>
          {t("Make and copy link")}
        </Button>
      </div>
    </form>
  );
}

/** Nothing is pushed when an invite expires, so this watches the clock. */
function useWhyUnusable(invite: InviteItem) {
  const { clock } = useRoom();
  const why = whyUnusable(invite, clock.now());
  const latest = useSignal(why);
  useEffect(() => {
    if (invite.expires_at === null) return;
    const timer = setInterval(() => (latest.value = whyUnusable(invite, clock.now())), 1_000);
    return () => clearInterval(timer);
  }, [invite]);
  // Reading `latest` redraws the row when it changes.
  return latest.value === "expired" ? latest.value : why;
}

const UNUSABLE = { expired: t("invite::Expired"), used_up: t("invite::Used up") };

/** A code may hold only digits and dashes, which take their order from the text around them. */
function leftToRight(code: string): string {
  return direction === "rtl" ? `\u200e${code}` : code;
}

function InviteRow(props: { invite: InviteItem; copy: CopyCode; show(code: string): void }) {
  const { invite, copy, show } = props;
  const room = useRoom();
  const { id, uses, used, expires_at } = invite;
  const unusable = useWhyUnusable(invite);
  const name = inviteName(invite);
  const flag = unusable ? UNUSABLE[unusable] : invite.approval && t("Needs approval");
  const facts = [
    uses === null
      ? t("used by {used, number}", { used })
      : t("used by {used, number} of {uses, number}", { used, uses }),
    !unusable && expires_at !== null && t("until {time}", { time: formatDateTime(expires_at) }),
    t("code {start}…", { start: leftToRight(invite.code.slice(0, 4)) }),
  ];
  const setApproval = (approval: boolean) =>
    room.command("invite.approval", { invite: id, approval }).catch(toastError);
  return (
    <li class={unusable ? "person unusable" : "person"}>
      <div class="grow">
        <p>
          <bdi>{name}</bdi>
        </p>
        <p class="muted small">
          {flag && <strong class="flag">{flag} · </strong>}
          {facts.filter(Boolean).join(" · ")}
        </p>
      </div>
      <div class="row person-actions">
        {unusable !== "expired" && (
          <Button tone="quiet" onClick={() => setApproval(!invite.approval)}>
            {invite.approval ? t("Drop approval") : t("Require approval")}
          </Button>
        )}
        <IconButton
          label={t("Copy {name}", { name })}
          icon={Copy}
          disabled={!!unusable}
          onClick={() => copy(invite.code)}
        />
        <IconButton
          label={t("Share {name}", { name })}
          icon={QrCode}
          disabled={!!unusable}
          onClick={() => show(invite.code)}
        />
        <IconButton
          label={t("Revoke {name}", { name })}
          icon={Trash2}
          onClick={() => room.command("invite.revoke", { invite: id }).catch(toastError)}
        />
      </div>
    </li>
  );
}
