import { useSignal } from "@preact/signals";
import { type LucideIcon, X } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { Button, IconButton } from "./Button.tsx";
import { hostToasts, toastError } from "./Toasts.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const element = dialog.current;
    element?.showModal();
    const stopHosting = hostToasts(element);
    return () => {
      stopHosting();
      element?.close();
      opener?.focus();
    };
  }, []);
  // Unmounting also fires `close`, which must not close the dialog that replaced this one.
  const closed = () => dialog.current?.isConnected && onClose();
  return (
    <dialog ref={dialog} class="dialog" aria-labelledby={heading} onClose={closed}>
      <div class="stack">
        <h2 id={heading}>{title}</h2>
        {children}
      </div>
      <IconButton class="dialog-close" label={t("Close")} icon={X} onClick={onClose} />
    </dialog>
  );
}

/** Cancel, and the dialog's main button, which takes the other props. */
export function DialogActions({
  onCancel,
  ...action
}: ComponentProps<typeof Button> & { onCancel(): void }) {
  return (
    <div class="dialog-actions">
      <Button onClick={onCancel}>{t("Cancel")}</Button>
      <Button {...action} />
    </div>
  );
}

/** Asks before something that is hard to undo. `action` labels the button that does it. */
export function Confirm(props: DialogProps & { action: string; onConfirm(): void }) {
  const confirm = () => {
    props.onConfirm();
    props.onClose();
  };
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <p class="muted">{props.children}</p>
      <DialogActions tone="danger" onClick={confirm} onCancel={props.onClose}>
        {props.action}
      </DialogActions>
    </Dialog>
  );
}

/** A button that asks for confirmation. Its children describe the consequences. */
export function ConfirmButton(props: {
  action: string;
  question: string;
  /** Shows an icon in place of the action's name. */
  iconButton?: { label: string; icon: LucideIcon; disabled?: boolean };
  onConfirm(): Promise<unknown>;
  children: ComponentChildren;
}) {
  const asking = useSignal(false);
  const ask = () => (asking.value = true);
  return (
    <>
      {props.iconButton ? (
        <IconButton {...props.iconButton} onClick={ask} />
      ) : (
        <Button tone="danger" onClick={ask}>
          {props.action}
        </Button>
      )}
      {asking.value && (
        <Confirm
          title={props.question}
          action={props.action}
          onConfirm={() => props.onConfirm().catch(toastError)}
          onClose={() => (asking.value = false)}
        >
          {props.children}
        </Confirm>
      )}
    </>
  );
}
