// Signing in, up and out, and changing or deleting one's own account.

import { useSignal } from "@preact/signals";
import { rich, t } from "../language/text.ts";
import type { ApiError } from "../net/errors.ts";
import { api } from "../net/http.ts";
import type { MyRoom } from "../net/protocol.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Field } from "../ui/Field.tsx";
import { SCROLLS } from "../ui/scrolls.ts";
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
      <Checkbox
        label={t("Bring the rooms and messages that I have as a guest")}
        value={bringRooms}
      />
      {!bringRooms.value && <RoomsLeftBehind />}
    </>
  );
  if (sso?.only) {
    return (
      <Dialog title={t("Sign in")} onClose={close}>
        {sso.guest && (
          <p class="muted">
            {rich("This browser was used by the guest <bdi>{name}</bdi>.", { name: sso.guest })}
          </p>
        )}
        {guestChoice}
        <SignOnButton bringRooms={bringRooms.value} />
      </Dialog>
    );
  }
  const signUp = session.value?.may.sign_up ? (
    <Button tone="quiet" onClick={show("sign-up")}>
      {t("Create an account")}
    </Button>
  ) : undefined;
  return (
    <FormDialog
      title={t("Sign in")}
      action={t("Sign in")}
      submit={submit}
      done={t("You are signed in.")}
      onClose={close}
      aside={signUp}
    >
      {sso && (
        <>
          {guestChoice}
          <SignOnButton bringRooms={bringRooms.value} />
          <p class="muted">{t("Or sign in with a password for this server.")}</p>
        </>
      )}
      <Username value={username} />
      <CurrentPassword label={t("Password")} value={password} />
      {!sso && guestChoice}
      <p class="muted small">{t("If you forgot your password, ask whoever runs this server.")}</p>
    </FormDialog>
  );
}

function useOwnedRooms(): MyRoom[] {
  const rooms = useFetched(() => api("GET /api/users/me/rooms")).reply?.items ?? [];
  return rooms.filter((room) => room.role === "owner");
}

function RoomNames({ rooms }: { rooms: MyRoom[] }) {
  return (
    <ul class="account-owned" {...SCROLLS}>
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
        {owned.length > 0
          ? t(
              "A guest cannot sign in again, so you give up your place in those rooms for good. These are then left without an owner who can act:",
            )
          : t("A guest cannot sign in again, so you give up your place in those rooms for good.")}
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
      title={t("Create an account")}
      action={t("Create account")}
      submit={submit}
      done={t("Your account is ready.")}
      onClose={close}
    >
      <p class="muted">
        {user.value
          ? t("You keep your name and your rooms, and can reach them from any device.")
          : t("With an account you can reach your rooms from any device.")}
      </p>
      <Username value={username} />
      <NewPassword label={t("Password")} value={password} />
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
      title={t("Sign out everywhere?")}
      action={t("Sign out everywhere")}
      submit={submit}
      done={t("You are signed out everywhere.")}
      onClose={close}
    >
      <p class="muted">
        {t(
          "Every browser and script that uses your account, this one too, is cut off. The bots that you made are removed.",
        )}
      </p>
    </FormDialog>
  );
}

export function Rename() {
  const name = useSignal(user.value?.name ?? "");
  return (
    <FormDialog
      title={t("Change your name")}
      action={t("Save")}
      submit={() => changeSession("PATCH /api/users/me", { body: { name: name.value.trim() } })}
      done={t("Your name is changed.")}
      onClose={close}
    >
      <Field label={t("Your name")} value={name} autocomplete="nickname" required />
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
      title={t("Change your password")}
      action={t("Change password")}
      submit={submit}
      done={t("Your password is changed.")}
      onClose={close}
    >
      <p class="muted">
        {t("This signs you out everywhere but here, and removes the bots that you made.")}
      </p>
      <CurrentPassword label={t("Current password")} value={old} />
      <NewPassword label={t("New password")} value={fresh} />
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
      <Dialog title={t("Delete your account?")} onClose={close}>
        <p class="muted">
          {t(
            "First sign in again at your provider, to show that it is you. Nothing is deleted until you come back and say so.",
          )}
        </p>
        <SignOnButton label={t("Confirm that it is me")} confirm />
      </Dialog>
    );
  }
  return (
    <FormDialog
      title={isAccount ? t("Delete your account?") : t("Sign out for good?")}
      action={isAccount ? t("Delete account") : t("Sign out for good")}
      danger
      submit={submit}
      done={isAccount ? t("Your account is deleted.") : t("You are signed out.")}
      onClose={close}
    >
      <p class="muted">
        {isAccount
          ? t(
              "This cannot be undone. You leave all your rooms. Messages that you sent stay, without your name.",
            )
          : t(
              "A guest cannot sign in again. You leave all your rooms. Messages that you sent stay, without your name.",
            )}
      </p>
      {owned.length > 0 && (
        <>
          <p>{t("The rooms that you own are deleted:")}</p>
          <RoomNames rooms={owned} />
          <Checkbox label={t("Even if other people are in them")} value={sharedToo} />
        </>
      )}
      {hasPassword && <CurrentPassword label={t("Password")} value={password} />}
    </FormDialog>
  );
}
