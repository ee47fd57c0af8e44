// An invite link, with the ways to pass it on and a note on who can open it.

import { Copy, Share2 } from "lucide-preact";
import { rich, t } from "../language/text.ts";
import { sharedUrl } from "../net/site.ts";
import { Button } from "../ui/Button.tsx";
import { copyText } from "../ui/clipboard.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { Copyable } from "../ui/Field.tsx";
import { toast } from "../ui/Toasts.tsx";
import { QrCode } from "./QrCode.tsx";
import { reachOf } from "./reach.ts";

/** Says whether that worked. */
export async function copyInvite(link: string): Promise<boolean> {
  const copied = await copyText(link);
  if (copied) toast(t("Invite link copied"));
  return copied;
}

export function ShareDialog({ link, onClose }: { link: string; onClose(): void }) {
  const copy = async () => {
    if (await copyInvite(link)) return;
    toast(t("The browser refused to copy. Select the link, and copy it yourself."), "error");
  };
  const share = () =>
    navigator.share({ url: link }).catch(({ name }: Error) => {
      // The sheet was closed, or is open already.
      if (name === "AbortError" || name === "InvalidStateError") return;
      toast(t("The browser refused to share. Copy the link instead."), "error");
    });
  return (
    <Dialog title={t("Share this link")} onClose={onClose}>
      <ReachNote />
      <Copyable label={t("Invite link")} text={link} />
      <div class="dialog-actions invite-actions">
        {"share" in navigator && (
          <Button icon={Share2} onClick={share}>
            {t("Share…")}
          </Button>
        )}
        {/* With the focus, the field would scroll its address out of sight. */}
        <Button tone="primary" icon={Copy} autofocus onClick={copy}>
          {t("Copy link")}
        </Button>
      </div>
      <QrCode link={link} />
    </Dialog>
  );
}

export function ReachNote() {
  const reach = reachOf(sharedUrl().hostname);
  if (reach === "anyone") return null;
  if (reach === "network") {
    return (
      <p class="muted small">
        {t(
          "Only people on the server's network can open its links. For friends elsewhere, whoever runs it can follow “Put it on the internet” in the manual.",
        )}
      </p>
    );
  }
  return (
    <div class="invite-warning small" role="note">
      <strong>{t("Only this computer can open links to this address.")}</strong>
      <p>
        {rich(
          "For people on your network, start Matinee with <code>--host 0.0.0.0</code> and reload this page, or open it by this computer's network address.",
        )}
      </p>
      <p>
        {rich(
          "For friends elsewhere, start it with <code>--domain</code>, or follow “Put it on the internet” in the manual.",
        )}
      </p>
    </div>
  );
}
