import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { messageOf } from "../net/errors.ts";
import { api } from "../net/http.ts";

/** GETs `path` whenever it changes, and on `refresh`. A reply that was overtaken is dropped. */
export function useFetched<Reply>(path: string) {
  const outcome = useSignal<{ reply?: Reply; error?: string }>({});
  const asked = useSignal(0);
  useEffect(() => {
    let wanted = true;
    void api<Reply>("GET", path)
      .then(
        (reply) => ({ reply }),
        (failure) => ({ error: messageOf(failure) }),
      )
      .then((latest) => {
        if (wanted) outcome.value = latest;
      });
    return () => {
      wanted = false;
    };
  }, [path, asked.value]);
  return { ...outcome.value, refresh: () => void asked.value++ };
}
