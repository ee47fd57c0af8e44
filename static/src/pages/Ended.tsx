// Why someone is outside a room, and what they can do about it.
import { Ban, DoorClosed, DoorOpen, LogOut, Trash2, UserX } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { show } from "../accounts/dialogs.tsx";
import { SignOnButton } from "../accounts/SignOnButton.tsx";
import { session } from "../accounts/session.ts";
import type { JoinPreview } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Notice } from "../ui/Page.tsx";

export function BannedEverywhere() {
  const text = "An administrator banned you. If that is a mistake, ask whoever runs this server.";
  return <Notice icon={Ban} title="You are banned from this server" text={text} noHomeLink />;
}

export function Deleted() {
  const text =
    "Its playlist and chat are gone. You can open a room of your own from the front page.";
  return <Notice icon={Trash2} title="This room was deleted" text={text} />;
}

function SignInButton() {
  const sso = session.value?.sso;
  if (sso) {
    return (
      <>
        <SignOnButton />
        {!sso.only && <Button onClick={show("sign-in")}>Sign in with a password</Button>}
      </>
    );
  }
  return (
    <Button tone="primary" onClick={show("sign-in")}>
      Sign in to open the room
    </Button>
  );
}

export function SignedOut({ children }: { children?: ComponentChildren }) {
  const text = session.value?.sso?.only
    ? "Sign in again to get back into the room."
    : "Sign in again to get back into the room. A guest needs an invite link instead.";
  return (
    <Notice icon={LogOut} title="You were signed out" text={text}>
      <SignInButton />
      {children}
    </Notice>
  );
}

/** The same whether or not the room exists. */
export function Closed({ invited }: { invited: boolean }) {
  const why = invited
    ? "The invite has expired, been used up or been withdrawn, or the room is gone. Ask for a new link."
    : "It is private, or it no longer exists. Ask someone inside for an invite link.";
  const noAccount = !session.value?.account;
  const text = noAccount ? `${why} If your account is a member, sign in.` : why;
  return (
    <Notice icon={DoorClosed} title="This room cannot be opened" text={text}>
      {noAccount && <SignInButton />}
    </Notice>
  );
}

const STANDINGS = {
  kicked: {
    icon: UserX,
    title: "You were removed from this room",
    text: "You can only come back if a host lets you in again.",
    action: "Ask to come back",
  },
  turned_down: {
    icon: DoorClosed,
    title: "You were not let in",
    text: "A host turned you down.",
    action: "Ask again",
  },
  left: { icon: DoorOpen, title: "You left this room", text: "", action: "Join again" },
  withdrew: { icon: DoorOpen, title: "You stopped waiting", text: "", action: "Ask again" },
  forgiven: { icon: DoorOpen, title: "You may come back", text: "", action: "Join" },
  away: {
    icon: DoorOpen,
    title: "You gave up your seat",
    text: "The room was full while you were away.",
    action: "Join again",
  },
};

/** For someone who has been in the room, or has asked to be. */
export function Outside({ room, onAsk }: { room: JoinPreview; onAsk(): void }) {
  if (room.status === "banned") {
    const text = "You cannot join unless a host lifts the ban.";
    return <Notice icon={Ban} title="You were banned from this room" text={text} />;
  }
  const { action, text, ...notice } =
    STANDINGS[room.outcome ?? (room.status === "kicked" ? "kicked" : "left")];
  const howTo =
    room.status === "left" && (!room.outcome || room.outcome === "away")
      ? "To come back, open an invite link."
      : "Ask a host for a new link: yours no longer works.";
  return (
    <Notice {...notice} text={room.may_join ? text : `${text} ${howTo}`}>
      {room.may_join && <Button onClick={onAsk}>{action}</Button>}
    </Notice>
  );
}
