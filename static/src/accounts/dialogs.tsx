// What the account dialogs share: which one is open, their frame and their fields.

import { type Signal, signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { t } from "../language/text.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Check, Field, FormError } from "../ui/Field.tsx";
import { toast } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { noticeEndedLogin } from "./session.ts";

export type DialogName =
  | "menu"
  | "sign-in"
  | "sign-on-failed"
  | "sign-up"
  | "rename"
  | "password"
  | "sign-out-everywhere"
  | "delete"
  | "administration";

/** The account dialog that is open. It is global, since signing in replaces the page under it. */
export const openDialog = signal<DialogName | undefined>(undefined);

export function show(wanted: DialogName | undefined): () => void {
  return () => {
    openDialog.value = wanted;
  };
}

export const close = show(undefined);

interface FormDialogProps {
  title: string;
  /** The submit button's label. */
  action: string;
  danger?: boolean;
  submit(): Promise<unknown>;
  /** The toast that follows success. */
  done: string;
  onClose(): void;
  /** Replaces the Cancel button. */
  aside?: ComponentChildren;
  children: ComponentChildren;
}

/** A form that stays open, and says why, until the server accepts it. */
export function FormDialog(props: FormDialogProps) {
  const { onSubmit, busy, error } = useSubmit(async () => {
    await props.submit().catch(noticeEndedLogin);
    props.onClose();
    toast(props.done);
  });
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <form class="stack" onSubmit={onSubmit}>
        {props.children}
        <FormError message={error} />
        <div class="dialog-actions">
          {props.aside ?? <Button onClick={props.onClose}>{t("Cancel")}</Button>}
          <Button type="submit" tone={props.danger ? "danger" : "primary"} disabled={busy}>
            {props.action}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

interface Bound<Value> {
  label: string;
  value: Signal<Value>;
}

export function Username({ value }: { value: Signal<string> }) {
  return <Field label={t("Username")} value={value} autocomplete="username" required />;
}

export function CurrentPassword(props: Bound<string>) {
  return <Field {...props} type="password" autocomplete="current-password" required />;
}

export function NewPassword(props: Bound<string>) {
  const hint = t("At least 8 characters.");
  return <Field {...props} type="password" autocomplete="new-password" hint={hint} required />;
}

export function Checkbox({ label, value }: Bound<boolean>) {
  return <Check label={label} checked={value.value} onChange={(on) => (value.value = on)} />;
}
