// Choosing an invite link and copying it.

import { useSignal } from "@preact/signals";
import { Link } from "lucide-preact";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { InviteItem } from "../net/protocol.ts";
import { sharedUrl } from "../net/site.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { roomUrl } from "../ui/route.ts";
import { toastError } from "../ui/Toasts.tsx";
import { copyInvite, ShareDialog } from "./ShareDialog.tsx";

/** Undefined for someone who may not manage invites, who has the button only in an open room. */
async function generalCode(room: RoomStore): Promise<string | undefined> {
  if (!room.can("invites.manage")) return undefined;
  // A strong read: the observed list may still show a link that was just revoked.
  const { data } = await api("GET /api/rooms/{room}/invites", { room: room.id });
  const invite = generalInvite(data.items) ?? (await room.commandOnce("invite.create", {}));
  return invite.code;
}

export function InviteButton() {
  const room = useRoom();
  const { copy, show, dialog } = useSharing();
  const open = room.observe("settings").value?.join_policy === "open";
  if (!room.can("invites.manage") && !open) return null;
  const invite = async () => {
    const code = await generalCode(room);
    await copy(code);
    show(code);
  };
  return (
    <>
      <Button
        class="invite-button"
        icon={Link}
        aria-label={t("Copy invite link")}
        onClick={() => invite().catch(toastError)}
      >
        {t("verb::Invite")}
      </Button>
      {dialog}
    </>
  );
}

/** Why an invite no longer works, if it does not. */
export function whyUnusable(invite: InviteItem, now: number): "expired" | "used_up" | undefined {
  if (invite.expires_at !== null && invite.expires_at <= now) return "expired";
  return invite.uses !== null && invite.used >= invite.uses ? "used_up" : undefined;
}

function isForAnyone({ uses, expires_at, label }: InviteItem): boolean {
  return !uses && !expires_at && !label;
}

/** The newest link that lets anyone in at any time, without approval. */
function generalInvite(invites: InviteItem[]): InviteItem | undefined {
  return invites.findLast((invite) => isForAnyone(invite) && !invite.approval);
}

/** Copies or shows the link for a code. Render `dialog`, which also opens if copying is refused. */
export function useSharing() {
  const room = useRoom();
  const shown = useSignal<string | undefined>(undefined);
  const link = (code?: string) => roomUrl(room.id, code, sharedUrl());
  const show = (code?: string) => {
    shown.value = link(code);
  };
  const copy = async (code?: string) => {
    if (!(await copyInvite(link(code)))) show(code);
  };
  const dialog = shown.value && (
    <ShareDialog link={shown.value} onClose={() => (shown.value = undefined)} />
  );
  return { copy, show, dialog };
}

/** How long an invite or a bot lasts: seconds, or "" for ever. */
export const LIFETIMES: [string, string][] = [
  ["", t("expiry::Never")],
  ["3600", t("In an hour")],
  ["86400", t("In a day")],
  ["604800", t("In a week")],
  ["2592000", t("In 30 days")],
];
