import { useSignal } from "@preact/signals";
import { WifiOff } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { loadSession, session, user } from "../accounts/session.ts";
import { t } from "../language/text.ts";
import { ApiError, messageOf } from "../net/errors.ts";
import { api } from "../net/http.ts";
import { retry, sleep } from "../net/retry.ts";
import type { JoinPreview } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Loading, Notice, Page } from "../ui/Page.tsx";
import { hideInvite } from "../ui/route.ts";
import { Closed, Deleted, Outside, SignedOut } from "./Ended.tsx";
import { JoinForm, WaitingPage } from "./joining.tsx";
import { Room } from "./Room.tsx";

/** How often to poll, for each status that a host may change. */
const POLL_MS: Record<string, number> = { waiting: 2_000, kicked: 4_000, banned: 4_000 };

type Answer = JoinPreview | "deleted" | "closed";

async function previewJoin(room: string, invite: string | undefined): Promise<Answer> {
  try {
    return await api("POST /api/rooms/{room}/door", { room, body: { invite, returning: true } });
  } catch (error) {
    if (!(error instanceof ApiError) || error.retryable) throw error;
    return error.reason === "room.deleted" ? "deleted" : "closed";
  }
}

function statusIn(answer: Answer | undefined): JoinPreview["status"] {
  return typeof answer === "object" ? answer.status : "none";
}

/** Polls the room's join preview until it has arrived, and for as long as a host may change it. */
function useJoinPreview(id: string, invite: string | undefined) {
  const preview = useSignal<Answer | undefined>(undefined);
  const error = useSignal("");
  const polling = useRef<AbortController | undefined>(undefined);
  const onRetry = (failure: unknown) => {
    error.value = messageOf(failure);
  };
  const load = async () => (await Promise.all([previewJoin(id, invite), loadSession()]))[0];
  // A reply to an earlier poll is dropped, or it could show "waiting" to someone who has withdrawn.
  const restart = async (known?: JoinPreview) => {
    polling.current?.abort();
    polling.current = new AbortController();
    const { signal } = polling.current;
    [preview.value, error.value] = [known, ""];
    while (!signal.aborted && (!preview.value || statusIn(preview.value) in POLL_MS)) {
      await retry(load, { signal, onRetry }).then((reply) => {
        if (!signal.aborted) preview.value = reply;
      }, onRetry);
      await sleep(POLL_MS[statusIn(preview.value)] ?? 2_000);
    }
  };
  useEffect(() => {
    void restart();
    return () => polling.current?.abort();
  }, []);
  return { room: preview.value, error: error.value, restart };
}

/** Decides what a room's address shows: the room, the join form, or why neither is available. */
export function RoomRoute({ id, invite }: { id: string; invite: string | undefined }) {
  const { room, error, restart } = useJoinPreview(id, invite);
  const askingAgain = useSignal(false);
  const wasInside = useSignal(false);
  const askAgain = () => {
    askingAgain.value = true;
  };

  // Onlookers could read the invite in the address bar. It stays there only until the user asks to
  // join, so that they can still copy the link to another browser.
  const hasAsked = !["none", "left"].includes(statusIn(room));
  useEffect(() => {
    if (hasAsked) hideInvite(id);
  }, [hasAsked]);
  const wasKnown = useRef(false);
  wasKnown.current ||= hasAsked;

  if (room === undefined) {
    if (error) return <Notice icon={WifiOff} title={t("Trying to reach the room")} text={error} />;
    return (
      <Page>
        <Loading label={wasInside.value ? t("One moment…") : t("Opening the room…")} />
      </Page>
    );
  }
  if (room === "deleted") return <Deleted />;
  if (wasKnown.current && statusIn(room) === "none" && !user.value && !askingAgain.value) {
    return (
      <SignedOut>
        {room !== "closed" && session.value?.may.be_guest && (
          <Button onClick={askAgain}>{t("Join as a guest")}</Button>
        )}
      </SignedOut>
    );
  }
  if (room === "closed") return <Closed invited={!!invite} />;
  if (room.status === "member") {
    const onEnded = () => {
      wasInside.value = true;
      void restart();
    };
    return <Room id={id} onEnded={onEnded} />;
  }
  if (room.status === "waiting")
    return <WaitingPage room={id} onWithdrawn={() => void restart()} />;
  const justLeft = room.status === "left" && !room.outcome && wasInside.value;
  if (!room.may_join || ((room.status === "kicked" || justLeft) && !askingAgain.value)) {
    return <Outside room={room} onAsk={askAgain} />;
  }
  const onJoined = (status: JoinPreview["status"]) => {
    askingAgain.value = false;
    void restart({ ...room, status });
  };
  return <JoinForm room={room} invite={invite} onJoined={onJoined} />;
}
