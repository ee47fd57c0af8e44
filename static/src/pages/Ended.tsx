// Why someone is outside a room, and what they can do about it.

import { Ban, DoorClosed, DoorOpen, LogOut, Trash2, UserX } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { show } from "../accounts/dialogs.tsx";
import { SignOnButton } from "../accounts/SignOnButton.tsx";
import { session } from "../accounts/session.ts";
import { t } from "../language/text.ts";
import type { JoinPreview } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Notice } from "../ui/Page.tsx";

export function BannedEverywhere() {
  const text = t(
    "An administrator banned you. If that is a mistake, ask whoever runs this server.",
  );
  return <Notice icon={Ban} title={t("You are banned from this server")} text={text} noHomeLink />;
}

export function Deleted() {
  const text = t(
    "Its playlist and chat are gone. You can open a room of your own from the front page.",
  );
  return <Notice icon={Trash2} title={t("This room was deleted")} text={text} />;
}

function SignInButton() {
  const sso = session.value?.sso;
  if (sso) {
    return (
      <>
        <SignOnButton />
        {!sso.only && <Button onClick={show("sign-in")}>{t("Sign in with a password")}</Button>}
      </>
    );
  }
  return (
    <Button tone="primary" onClick={show("sign-in")}>
      {t("Sign in to open the room")}
    </Button>
  );
}

export function SignedOut({ children }: { children?: ComponentChildren }) {
  const text = session.value?.sso?.only
    ? t("Sign in again to get back into the room.")
    : t("Sign in again to get back into the room. A guest needs an invite link instead.");
  return (
    <Notice icon={LogOut} title={t("You were signed out")} text={text}>
      <SignInButton />
      {children}
    </Notice>
  );
}

/** The same whether or not the room exists. */
export function Closed({ invited }: { invited: boolean }) {
  const why = invited
    ? t(
        "The invite has expired, been used up or been withdrawn, or the room is gone. Ask for a new link.",
      )
    : t("It is private, or it no longer exists. Ask someone inside for an invite link.");
  const noAccount = !session.value?.account;
  const text = noAccount ? `${why} ${t("If your account is a member, sign in.")}` : why;
  return (
    <Notice icon={DoorClosed} title={t("This room cannot be opened")} text={text}>
      {noAccount && <SignInButton />}
    </Notice>
  );
}

const MEMBERSHIP_ENDINGS = {
  kicked: {
    icon: UserX,
    title: t("You were removed from this room"),
    text: t("You can only come back if a host lets you in again."),
    action: t("Ask to come back"),
  },
  turned_down: {
    icon: DoorClosed,
    title: t("You were not let in"),
    text: t("A host turned you down."),
    action: t("Ask again"),
  },
  left: { icon: DoorOpen, title: t("You left this room"), text: "", action: t("Join again") },
  withdrew: { icon: DoorOpen, title: t("You stopped waiting"), text: "", action: t("Ask again") },
  forgiven: { icon: DoorOpen, title: t("You may come back"), text: "", action: t("room::Join") },
  away: {
    icon: DoorOpen,
    title: t("You gave up your seat"),
    text: t("The room was full while you were away."),
    action: t("Join again"),
  },
};

/** For someone who has been in the room, or has asked to be. */
export function Outside({ room, onAsk }: { room: JoinPreview; onAsk(): void }) {
  if (room.status === "banned") {
    const text = t("You cannot join unless a host lifts the ban.");
    return <Notice icon={Ban} title={t("You were banned from this room")} text={text} />;
  }
  const { action, text, ...notice } =
    MEMBERSHIP_ENDINGS[room.outcome ?? (room.status === "kicked" ? "kicked" : "left")];
  const howTo =
    room.status === "left" && (!room.outcome || room.outcome === "away")
      ? t("To come back, open an invite link.")
      : t("Ask a host for a new link: yours no longer works.");
  return (
    <Notice {...notice} text={room.may_join ? text : `${text} ${howTo}`}>
      {room.may_join && <Button onClick={onAsk}>{action}</Button>}
    </Notice>
  );
}
