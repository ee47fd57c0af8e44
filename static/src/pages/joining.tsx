// Asking to join a room, and waiting for approval.

import { type Signal, useSignal } from "@preact/signals";
import { Hourglass } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { show } from "../accounts/dialogs.tsx";
import { SignOnButton } from "../accounts/SignOnButton.tsx";
import { ensureSignedIn, session, user } from "../accounts/session.ts";
import { JoinNotes } from "../club/notes.tsx";
import { rich, t } from "../language/text.ts";
import type { ApiError } from "../net/errors.ts";
import { api } from "../net/http.ts";
import type { JoinPreview } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { Loading, Notice, Page } from "../ui/Page.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { Invitation } from "./Invitation.tsx";
import { useRetryingSubmit } from "./useRetryingSubmit.ts";

interface JoinFormProps {
  room: JoinPreview;
  invite: string | undefined;
  onJoined(status: JoinPreview["status"]): void;
}

export function JoinForm({ room, invite, onJoined }: JoinFormProps) {
  const name = useSignal("");
  const password = useSignal("");
  // A host may set or remove the password while the form is open, so only the server insists on it.
  const asksPassword = useSignal(room.password);
  // Read once, so that a retry does not send a password that is still being edited.
  const body = { invite, returning: true, password: password.value || undefined };
  const { onSubmit, busy, error, retrying } = useRetryingSubmit(async () => {
    await ensureSignedIn(name.value);
    const { status } = await api("POST /api/rooms/{room}/join", { room: room.id, body }).catch(
      (failure: ApiError) => {
        asksPassword.value ||= failure.reason === "room.password_needed";
        throw failure;
      },
    );
    onJoined(status);
  });
  const signsOnFirst = !user.value && session.value?.sso?.only;
  const mayReturn = room.outcome === "forgiven" || room.outcome === "away";
  const heading = {
    name: <bdi>{room.name}</bdi>,
    p: (words: ComponentChildren) => <p class="muted">{words}</p>,
    h1: (words: ComponentChildren) => <h1>{words}</h1>,
  };
  return (
    <Page title={room.name || undefined}>
      <form class="card stack" onSubmit={onSubmit}>
        {room.name ? (
          <div>
            {mayReturn
              ? rich("<p>You may come back to</p><h1>{name}</h1>", heading)
              : rich("<p>You are invited to</p><h1>{name}</h1>", heading)}
          </div>
        ) : (
          <h1>
            {room.outcome === "turned_down"
              ? t("Ask a host to let you in")
              : t("Ask a host to let you back in")}
          </h1>
        )}
        <Invitation room={room} />
        <JoinNotes room={room} />
        {room.outcome === "away" && (
          <p class="muted">
            {t("The room was full while you were away, so your seat went to a newcomer.")}
          </p>
        )}
        <NameField name={name} />
        {asksPassword.value && !signsOnFirst && (
          <Field label={t("Room password")} type="password" value={password} />
        )}
        <FormError message={error} />
        {retrying && <Loading label={retrying} />}
        {!signsOnFirst && (
          <Button type="submit" tone="primary" disabled={busy}>
            {t("room::Join")}
          </Button>
        )}
        {!user.value && session.value?.sso && !signsOnFirst && <SignOnButton tone="plain" />}
        {!user.value && session.value?.may.be_guest && (
          <Button tone="quiet" onClick={show("sign-in")}>
            {t("Already a member? Sign in")}
          </Button>
        )}
      </form>
    </Page>
  );
}

export function WaitingPage({ room, onWithdrawn }: { room: string; onWithdrawn(): void }) {
  const { onSubmit, busy, error } = useSubmit(() =>
    api("DELETE /api/rooms/{room}/join", { room }).then(onWithdrawn),
  );
  const text = t("Keep this page open. You will go in as soon as a host approves.");
  return (
    <Notice icon={Hourglass} title={t("Waiting to be let in")} text={text}>
      <FormError message={error} />
      <Button disabled={busy} onClick={onSubmit}>
        {t("Stop waiting")}
      </Button>
    </Notice>
  );
}

/** Asks a newcomer for a name, and tells anyone else who they are signed in as. */
export function NameField({ name }: { name: Signal<string> }) {
  if (user.value) {
    return (
      <p class="muted">
        {rich("You are signed in as <bdi>{name}</bdi>.", { name: user.value.name })}
      </p>
    );
  }
  if (session.value?.sso?.only) return <SignOnButton />;
  if (session.value?.may.be_guest === false) {
    return (
      <Button class="sign-on" tone="primary" onClick={show("sign-in")}>
        {t("Sign in first: this server takes no guests")}
      </Button>
    );
  }
  return <Field label={t("Your name")} value={name} autocomplete="nickname" required />;
}
