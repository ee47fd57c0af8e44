import type { ComponentChildren } from "preact";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { toast } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useSubmit.ts";

interface FormDialogProps {
  title: string;
  /** The submit button's label. */
  action: string;
  danger?: boolean;
  submit(): Promise<unknown>;
  /** What to say afterwards. */
  done: string;
  onClose(): void;
  /** Another way on, beside the submit button. */
  aside?: ComponentChildren;
  children: ComponentChildren;
}

/** A form that stays open, and says why, until the server accepts it. */
export function FormDialog(props: FormDialogProps) {
  const { onSubmit, busy, error } = useSubmit(async () => {
    await props.submit();
    props.onClose();
    toast(props.done);
  });
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <form class="stack" onSubmit={onSubmit}>
        {props.children}
        <FormError message={error} />
        <div class="dialog-actions">
          {props.aside ?? <Button onClick={props.onClose}>Cancel</Button>}
          <Button type="submit" tone={props.danger ? "danger" : "primary"} disabled={busy}>
            {props.action}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
