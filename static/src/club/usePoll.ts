// The room's poll, and this viewer's answer to it.
import { useSignal } from "@preact/signals";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { api } from "../net/http.ts";
import type { Poll } from "../net/protocol.ts";
import { retry } from "../net/retry.ts";
import { useRoom } from "../room/store.ts";
import { toastError } from "../ui/Toasts.tsx";

/** Long enough for a node's restart. */
const RETRY_MS = 15_000;

/** Observed only once the room has had one, which saves a request for everyone who joins. */
export function usePoll(): Poll | undefined {
  const room = useRoom();
  if (!room.observe("settings").value?.poll) return undefined;
  return room.observe("poll").value?.poll ?? undefined;
}

/**
 * The totals name nobody, so this asks the server. `isNew` spares it that when a whole room gets a
 * poll at once. This browser's other tabs are told directly, and other devices ask when looked at.
 */
export function useOwnAnswer(poll: string, isNew: boolean) {
  const room = useRoom();
  const user = room.observe("me").value?.user;
  const accepted = useSignal<number | null>(null);
  const sending = useSignal<{ answer: number | null } | undefined>(undefined);
  const changes = useRef(0);
  const attempts = useRef<AbortController | undefined>(undefined);
  const tabs = useMemo(() => new BroadcastChannel(`poll ${poll} ${user}`), [poll, user]);
  const firstUser = useRef(user).current;
  const accept = (answer: number | null) => {
    changes.current++;
    accepted.value = answer;
  };

  useEffect(() => {
    const mounted = new AbortController();
    const { signal } = mounted;
    const ask = async () => {
      const before = changes.current;
      const read = () => api("GET /api/rooms/{room}/poll/own", { room: room.id });
      const own = await retry(read, { signal }).catch(() => undefined);
      if (own?.poll === poll && changes.current === before) accept(own.answer);
    };
    if (!isNew || user !== firstUser) void ask();
    addEventListener("focus", ask, { signal });
    tabs.onmessage = ({ data }) => accept(data);
    return () => {
      mounted.abort();
      tabs.onmessage = null;
      tabs.close();
    };
  }, [tabs]);

  const vote = async (answer: number | null) => {
    const own = { answer };
    sending.value = own;
    // A newer vote ends the attempts at this one, which would otherwise overwrite it.
    attempts.current?.abort();
    attempts.current = new AbortController();
    const { signal } = attempts.current;
    const send = () => room.send("poll.vote", { poll, answer });
    const sent = await retry(send, { forMs: RETRY_MS, signal }).then(
      () => true,
      (error) => (signal.aborted ? undefined : toastError(error)),
    );
    if (sent) accept(answer);
    if (sending.value === own) sending.value = undefined;
    if (sent && tabs.onmessage) tabs.postMessage(answer);
  };
  return { answer: sending.value ? sending.value.answer : accepted.value, vote };
}
