// Where the link on the server's terminal leads: one form, and then a room of one's own.
import { useSignal } from "@preact/signals";
import { NewPassword, Username } from "../accounts/dialogs.tsx";
import { SignOnButton } from "../accounts/SignOnButton.tsx";
import { changeSession, session } from "../accounts/session.ts";
import { api } from "../net/http.ts";
import { Button } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { Page } from "../ui/Page.tsx";
import { endSetup, navigate, roomUrl } from "../ui/route.ts";
import { toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { DEFAULT_ROOM_NAME } from "./Home.tsx";

export function Setup({ secret }: { secret: string }) {
  const username = useSignal("");
  const password = useSignal("");
  const account = session.value?.account;
  const { onSubmit, busy, error } = useSubmit(async () => {
    const credentials = account
      ? {}
      : { username: username.value.trim(), password: password.value };
    await changeSession("POST /api/setup", { body: { secret, ...credentials } });
    const body = { name: DEFAULT_ROOM_NAME };
    const created = await api("POST /api/rooms", { body }).catch(toastError);
    endSetup();
    if (created) navigate(roomUrl(created.room.id));
  });
  if (account?.admin && !busy) {
    return (
      <Page title="Set up">
        <div class="card stack">
          <h1>You are this server's administrator</h1>
          <Button tone="primary" onClick={endSetup}>
            Go to the front page
          </Button>
        </div>
      </Page>
    );
  }
  if (!account && session.value?.sso?.only) {
    return (
      <Page title="Set up">
        <div class="card stack">
          <h1>Welcome to your Matinee</h1>
          <p class="muted">Sign in first, with the account that is to be the administrator.</p>
          <SignOnButton />
        </div>
      </Page>
    );
  }
  return (
    <Page title="Set up">
      <form class="card stack" onSubmit={onSubmit}>
        <h1>Welcome to your Matinee</h1>
        {account ? (
          <p class="muted">
            This makes <bdi>{account.username}</bdi> the administrator, and opens a room.
          </p>
        ) : (
          <>
            <p class="muted">
              Choose a username and a password for the administrator. Your friends will need only a
              link.
            </p>
            <Username value={username} />
            <NewPassword label="Password" value={password} />
          </>
        )}
        <FormError message={error} />
        <Button type="submit" tone="primary" disabled={busy}>
          {account ? "Become the administrator" : "Create account"}
        </Button>
        {!account && session.value?.sso && <SignOnButton tone="plain" />}
        {error && (
          <Button tone="quiet" onClick={endSetup}>
            Go to the front page
          </Button>
        )}
      </form>
    </Page>
  );
}
