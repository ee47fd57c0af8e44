// Asking to join a room, and waiting for approval.
import { type Signal, useSignal } from "@preact/signals";
import { Hourglass } from "lucide-preact";
import { useEffect, useMemo } from "preact/hooks";
import { show } from "../accounts/dialogs.tsx";
import { SignOnButton } from "../accounts/SignOnButton.tsx";
import { ensureSignedIn, session, user } from "../accounts/session.ts";
import { JoinNotes } from "../club/notes.tsx";
import type { ApiError } from "../net/errors.ts";
import { api } from "../net/http.ts";
import { retry } from "../net/retry.ts";
import type { JoinPreview } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { Loading, Notice, Page } from "../ui/Page.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { Invitation } from "./Invitation.tsx";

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
  return (
    <Page title={room.name || undefined}>
      <form class="card stack" onSubmit={onSubmit}>
        {room.name ? (
          <div>
            <p class="muted">{mayReturn ? "You may come back to" : "You are invited to"}</p>
            <h1 dir="auto">{room.name}</h1>
          </div>
        ) : (
          <h1>Ask a host to let you {room.outcome === "turned_down" ? "in" : "back in"}</h1>
        )}
        <Invitation room={room} />
        <JoinNotes room={room} />
        {room.outcome === "away" && (
          <p class="muted">
            The room was full while you were away, so your seat went to a newcomer.
          </p>
        )}
        <NameField name={name} />
        {asksPassword.value && !signsOnFirst && (
          <Field label="Room password" type="password" value={password} />
        )}
        <FormError message={error} />
        {retrying && <Loading label={retrying} />}
        {!signsOnFirst && (
          <Button type="submit" tone="primary" disabled={busy}>
            Join
          </Button>
        )}
        {!user.value && session.value?.sso && !signsOnFirst && <SignOnButton tone="plain" />}
        {!user.value && session.value?.may.be_guest && (
          <Button tone="quiet" onClick={show("sign-in")}>
            Already a member? Sign in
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
  const text = "Keep this page open. You will go in as soon as a host approves.";
  return (
    <Notice icon={Hourglass} title="Waiting to be let in" text={text}>
      <FormError message={error} />
      <Button disabled={busy} onClick={onSubmit}>
        Stop waiting
      </Button>
    </Notice>
  );
}

/** Asks a newcomer for a name, and tells anyone else who they are signed in as. */
export function NameField({ name }: { name: Signal<string> }) {
  if (user.value) {
    return (
      <p class="muted">
        You are signed in as <bdi>{user.value.name}</bdi>.
      </p>
    );
  }
  if (session.value?.sso?.only) return <SignOnButton />;
  if (session.value?.may.be_guest === false) {
    return (
      <Button class="sign-on" tone="primary" onClick={show("sign-in")}>
        Sign in first: this server takes no guests
      </Button>
    );
  }
  return <Field label="Your name" value={name} autocomplete="nickname" required />;
}

const MAX_RETRY_MS = 120_000;
/** By reason. An error's own message would also tell the user to try again, as the form is doing. */
const CAUSES: Record<string, string> = {
  "network.unreachable": "The server cannot be reached",
  "server.busy": "The server is too busy",
  "server.no_database": "The server cannot reach its database",
  "room.changed_meanwhile": "The room changed while you were joining",
};

export function useUnmountSignal(): AbortSignal {
  const mounted = useMemo(() => new AbortController(), []);
  useEffect(() => () => mounted.abort(), []);
  return mounted.signal;
}

/** Like `useSubmit`, for an action that is safe to repeat. `retrying` says why it is taking long. */
export function useRetryingSubmit(action: () => Promise<unknown>) {
  const retrying = useSignal("");
  const signal = useUnmountSignal();
  const onRetry = ({ reason, params }: ApiError) => {
    const cause = reason === "rate.exceeded" ? `Too many ${params.limit}` : CAUSES[reason];
    retrying.value = `${cause ?? "The server is not answering properly"}. Still trying…`;
  };
  const submit = useSubmit(() => {
    retrying.value = "";
    return retry(action, { forMs: MAX_RETRY_MS, signal, onRetry });
  });
  return { ...submit, retrying: submit.busy ? retrying.value : "" };
}
