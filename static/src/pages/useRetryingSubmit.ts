import { useSignal } from "@preact/signals";
import { explainParam } from "../language/refusals.ts";
import { t } from "../language/text.ts";
import type { ApiError } from "../net/errors.ts";
import { retry } from "../net/retry.ts";
import { useSubmit, useUnmountSignal } from "../ui/useRequest.ts";

const MAX_RETRY_MS = 120_000;
/** By reason. An error's own message would also tell the user to try again, as the form is doing. */
const CAUSES: Record<string, string> = {
  "network.unreachable": t("The server cannot be reached. Still trying…"),
  "server.busy": t("The server is too busy. Still trying…"),
  "server.no_database": t("The server cannot reach its database. Still trying…"),
  "room.changed_meanwhile": t("The room changed while you were joining. Still trying…"),
};

/** Like `useSubmit`, for an action that is safe to repeat. `retrying` says why it is taking long. */
export function useRetryingSubmit(action: () => Promise<unknown>) {
  const retrying = useSignal("");
  const signal = useUnmountSignal();
  const onRetry = (error: ApiError) => {
    retrying.value =
      error.reason === "rate.exceeded"
        ? t("Too many {limit}. Still trying…", { limit: explainParam("limit", error) })
        : (CAUSES[error.reason] ?? t("The server is not answering properly. Still trying…"));
  };
  const submit = useSubmit(() => {
    retrying.value = "";
    return retry(action, { forMs: MAX_RETRY_MS, signal, onRetry });
  });
  return { ...submit, retrying: submit.busy ? retrying.value : "" };
}
