import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { ApiError } from "../net/errors.ts";
import { useSubmit } from "../ui/useSubmit.ts";

const PATIENCE_MS = 120_000;

/** Jittered, so that a crowd that was turned away together does not return together. */
function pause(failures: number): Promise<void> {
  const delay = Math.min(5_000, 1_000 * 2 ** failures) * (0.5 + 0.5 * Math.random());
  return new Promise((resolve) => setTimeout(resolve, delay));
}

/** Like `useSubmit`, for an action that is safe to repeat: it is, while the server says to. */
export function usePatientSubmit(action: () => Promise<unknown>) {
  const heldUp = useSignal("");
  const shown = useRef(true);
  useEffect(
    () => () => {
      shown.current = false;
    },
    [],
  );
  const submit = useSubmit(async () => {
    const deadline = performance.now() + PATIENCE_MS;
    heldUp.value = "";
    for (let failures = 0; shown.current; failures++) {
      try {
        return await action();
      } catch (error) {
        const passing = error instanceof ApiError && error.retryable;
        if (!passing || performance.now() > deadline) throw error;
        // Its first sentence is the cause. The advice to try again is being followed.
        heldUp.value = `${error.message.split(". ")[0]}. Still trying…`;
        await pause(failures);
      }
    }
  });
  return { ...submit, heldUp: submit.busy ? heldUp.value : "" };
}
