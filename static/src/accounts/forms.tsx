// Signing in, up and out, and changing or deleting one's own account.
import { useSignal } from "@preact/signals";
import type { ApiError } from "../net/errors.ts";
import { api } from "../net/http.ts";
import type { MyRoom } from "../net/protocol.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Field } from "../ui/Field.tsx";
import { useFetched } from "../ui/useRequest.ts";
import {
  Checkbox,
  CurrentPassword,
  close,
  FormDialog,
  NewPassword,
  show,
  Username,
} from "./dialogs.tsx";
import { SignOnButton } from "./SignOnButton.tsx";
import { changeSession, session, user } from "./session.ts";
import { confirmed, noteSignOut } from "./signOn.ts";

export function SignIn() {
  const username = useSignal("");
  const password = useSignal("");
  const bringRooms = useSignal(true);
  const submit = () =>
    changeSession("POST /api/sessions", {
      body: {
        username: username.value,
        password: password.value,
        bring_rooms: bringRooms.value,
      },
    });
  const sso = session.value?.sso;
  const isGuest = sso?.guest || (user.value && !session.value?.account);
  const guestChoice = isGuest && (
    <>
      <Checkbox label="Bring the rooms and messages that I have as a guest" value={bringRooms} />
      {!bringRooms.value && <RoomsLeftBehind />}
    </>
  );
  if (sso?.only) {
    return (
      <Dialog title="Sign in" onClose={close}>
        {sso.guest && (
          <p class="muted">
            This browser was used by the guest <bdi>{sso.guest}</bdi>.
          </p>
        )}
        {guestChoice}
        <SignOnButton bringRooms={bringRooms.value} />
      </Dialog>
    );
  }
  const signUp = session.value?.may.sign_up ? (
    <Button tone="quiet" onClick={show("sign-up")}>
      Create an account
    </Button>
  ) : undefined;
  return (
    <FormDialog
      title="Sign in"
      action="Sign in"
      submit={submit}
      done="You are signed in."
      onClose={close}
      aside={signUp}
    >
      {sso && (
        <>
          {guestChoice}
          <SignOnButton bringRooms={bringRooms.value} />
          <p class="muted">Or sign in with a password for this server.</p>
        </>
      )}
      <Username value={username} />
      <CurrentPassword label="Password" value={password} />
      {!sso && guestChoice}
      <p class="muted small">If you forgot your password, ask whoever runs this server.</p>
    </FormDialog>
  );
}

function useOwnedRooms(): MyRoom[] {
  const rooms = useFetched(() => api("GET /api/users/me/rooms")).reply?.items ?? [];
  return rooms.filter((room) => room.role === "owner");
}

function RoomNames({ rooms }: { rooms: MyRoom[] }) {
  return (
    <ul class="account-owned">
      {rooms.map((room) => (
        <li key={room.id} class="truncate">
          <bdi>{room.name}</bdi>
        </li>
      ))}
    </ul>
  );
}

function RoomsLeftBehind() {
  const owned = useOwnedRooms();
  return (
    <div class="form-error stack" role="alert">
      <p>
        A guest cannot sign in again, so you give up your place in those rooms for good.
        {owned.length > 0 && " These are then left without an owner who can act:"}
      </p>
      {owned.length > 0 && <RoomNames rooms={owned} />}
    </div>
  );
}

export function SignUp() {
  const username = useSignal("");
  const password = useSignal("");
  const submit = () =>
    changeSession("POST /api/accounts", {
      body: {
        username: username.value.trim(),
        password: password.value,
      },
    });
  return (
    <FormDialog
      title="Create an account"
      action="Create account"
      submit={submit}
      done="Your account is ready."
      onClose={close}
    >
      <p class="muted">
        {user.value
          ? "You keep your name and your rooms, and can reach them from any device."
          : "With an account you can reach your rooms from any device."}
      </p>
      <Username value={username} />
      <NewPassword label="Password" value={password} />
    </FormDialog>
  );
}

export function SignOutEverywhere() {
  const submit = () => {
    noteSignOut();
    return changeSession("DELETE /api/sessions");
  };
  return (
    <FormDialog
      title="Sign out everywhere?"
      action="Sign out everywhere"
      submit={submit}
      done="You are signed out everywhere."
      onClose={close}
    >
      <p class="muted">
        Every browser and script that uses your account, this one too, is cut off. The bots that you
        made are removed.
      </p>
    </FormDialog>
  );
}

export function Rename() {
  const name = useSignal(user.value?.name ?? "");
  return (
    <FormDialog
      title="Change your name"
      action="Save"
      submit={() => changeSession("PATCH /api/users/me", { body: { name: name.value.trim() } })}
      done="Your name is changed."
      onClose={close}
    >
      <Field label="Your name" value={name} autocomplete="nickname" required />
    </FormDialog>
  );
}

export function ChangePassword() {
  const old = useSignal("");
  const fresh = useSignal("");
  const submit = () =>
    api("PUT /api/users/me/password", { body: { password: old.value, new_password: fresh.value } });
  return (
    <FormDialog
      title="Change your password"
      action="Change password"
      submit={submit}
      done="Your password is changed."
      onClose={close}
    >
      <p class="muted">
        This signs you out everywhere but here, and removes the bots that you made.
      </p>
      <CurrentPassword label="Current password" value={old} />
      <NewPassword label="New password" value={fresh} />
    </FormDialog>
  );
}

/** A guest cannot sign in again, so signing out deletes them too. */
export function DeleteSelf() {
  const isAccount = Boolean(session.value?.account);
  const usesSso = Boolean(session.value?.account?.sso);
  const hasPassword = isAccount && !usesSso;
  const password = useSignal("");
  const sharedToo = useSignal(false);
  const owned = useOwnedRooms();
  const submit = () => {
    noteSignOut();
    return changeSession("DELETE /api/users/me", {
      body: {
        password: hasPassword ? password.value : undefined,
        delete_rooms: sharedToo.value,
      },
    }).catch((failure: ApiError) => {
      if (failure.reason === "sso.not_confirmed") confirmed.value = false;
      throw failure;
    });
  };
  if (usesSso && !confirmed.value) {
    return (
      <Dialog title="Delete your account?" onClose={close}>
        <p class="muted">
          First sign in again at your provider, to show that it is you. Nothing is deleted until you
          come back and say so.
        </p>
        <SignOnButton label="Confirm that it is me" confirm />
      </Dialog>
    );
  }
  return (
    <FormDialog
      title={isAccount ? "Delete your account?" : "Sign out for good?"}
      action={isAccount ? "Delete account" : "Sign out for good"}
      danger
      submit={submit}
      done={isAccount ? "Your account is deleted." : "You are signed out."}
      onClose={close}
    >
      <p class="muted">
        {isAccount ? "This cannot be undone." : "A guest cannot sign in again."} You leave all your
        rooms. Messages that you sent stay, without your name.
      </p>
      {owned.length > 0 && (
        <>
          <p>The rooms that you own are deleted:</p>
          <RoomNames rooms={owned} />
          <Checkbox label="Even if other people are in them" value={sharedToo} />
        </>
      )}
      {hasPassword && <CurrentPassword label="Password" value={password} />}
    </FormDialog>
  );
}
