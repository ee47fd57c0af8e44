// Where the link on the server's terminal leads: one form, and then a room of one's own.

import { useSignal } from "@preact/signals";
import { NewPassword, Username } from "../accounts/dialogs.tsx";
import { SignOnButton } from "../accounts/SignOnButton.tsx";
import { changeSession, session } from "../accounts/session.ts";
import { rich, t } from "../language/text.ts";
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
      <Page title={t("Set up")}>
        <div class="card stack">
          <h1>{t("You are this server's administrator")}</h1>
          <Button tone="primary" onClick={endSetup}>
            {t("Go to the front page")}
          </Button>
        </div>
      </Page>
    );
  }
  if (!account && session.value?.sso?.only) {
    return (
      <Page title={t("Set up")}>
        <div class="card stack">
          <h1>{t("Welcome to your Matinee")}</h1>
          <p class="muted">
            {t("Sign in first, with the account that is to be the administrator.")}
          </p>
          <SignOnButton />
        </div>
      </Page>
    );
  }
  return (
    <Page title={t("Set up")}>
      <form class="card stack" onSubmit={onSubmit}>
        <h1>{t("Welcome to your Matinee")}</h1>
        {account ? (
          <p class="muted">
            {rich("This makes <bdi>{name}</bdi> the administrator, and opens a room.", {
              name: account.username,
            })}
          </p>
        ) : (
          <>
            <p class="muted">
              {t(
                "Choose a username and a password for the administrator. Your friends will need only a link.",
              )}
            </p>
            <Username value={username} />
            <NewPassword label={t("Password")} value={password} />
          </>
        )}
        <FormError message={error} />
        <Button type="submit" tone="primary" disabled={busy}>
          {account ? t("Become the administrator") : t("Create account")}
        </Button>
        {!account && session.value?.sso && <SignOnButton tone="plain" />}
        {error && (
          <Button tone="quiet" onClick={endSetup}>
            {t("Go to the front page")}
          </Button>
        )}
      </form>
    </Page>
  );
}
