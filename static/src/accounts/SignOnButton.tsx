// The button that leads to the sign-on provider, and what is said if signing on fails.

import { LogIn } from "lucide-preact";
import { t } from "../language/text.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { close, openDialog } from "./dialogs.tsx";
import { session } from "./session.ts";
import { failure, goToProvider, type Purpose } from "./signOn.ts";

interface Props extends Purpose {
  label?: string;
  tone?: "primary" | "plain";
}

export function SignOnButton({ label, tone = "primary", ...purpose }: Props) {
  const { onSubmit, busy, error } = useSubmit(async () => {
    // The dialog asks a guest about their rooms.
    if (session.value?.sso?.guest && purpose.bringRooms === undefined) openDialog.value = "sign-in";
    else await goToProvider(purpose);
  });
  // Not disabled while busy, which would take the keyboard's focus away from it.
  return (
    <>
      <Button class="sign-on" tone={tone} icon={LogIn} aria-busy={busy} onClick={onSubmit}>
        <bdi>{label ?? (session.value?.sso?.label || t("Use single sign-on"))}</bdi>
      </Button>
      <FormError message={error} />
    </>
  );
}

export function SignOnFailed() {
  if (!failure.value) return null;
  const { message, confirm } = failure.value;
  const title = confirm ? t("The confirmation did not work") : t("The sign-in did not work");
  return (
    <Dialog title={title} onClose={close}>
      <FormError message={message} />
      <SignOnButton label={t("Try again")} confirm={confirm} />
    </Dialog>
  );
}
