import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { Button } from "../ui/Button.tsx";
import { Confirm } from "../ui/Dialog.tsx";
import { toastError } from "../ui/Toasts.tsx";

/** A button that asks first. Its children say what will follow. */
export function Drastic(props: {
  action: string;
  question: string;
  act(): Promise<unknown>;
  children: ComponentChildren;
}) {
  const asking = useSignal(false);
  return (
    <>
      <Button tone="danger" onClick={() => (asking.value = true)}>
        {props.action}
      </Button>
      {asking.value && (
        <Confirm
          title={props.question}
          action={props.action}
          onConfirm={() => props.act().catch(toastError)}
          onClose={() => (asking.value = false)}
        >
          {props.children}
        </Confirm>
      )}
    </>
  );
}
