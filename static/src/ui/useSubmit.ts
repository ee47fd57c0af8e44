import { useSignal } from "@preact/signals";
import { messageOf } from "../net/errors.ts";

/** Runs a form's action, one at a time, and keeps its failure for <FormError>. */
export function useSubmit(action: () => Promise<unknown>) {
  const busy = useSignal(false);
  const error = useSignal<string | undefined>(undefined);

  async function onSubmit(event?: Event): Promise<void> {
    event?.preventDefault();
    if (busy.value) return;
    busy.value = true;
    error.value = undefined;
    try {
      await action();
    } catch (failure) {
      error.value = messageOf(failure);
    } finally {
      busy.value = false;
    }
  }

  return { onSubmit, busy: busy.value, error: error.value };
}
