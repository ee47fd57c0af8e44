// The poll over the picture, and so in full screen too.

import { ChartBar, Check, ChevronUp } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import type { Poll } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { useSecondsUntil } from "../room/useSecondsUntil.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { ConfirmButton } from "../ui/Dialog.tsx";
import { formatNumber, formatPercent } from "../ui/format.ts";
import { remembered } from "../ui/remembered.ts";
import { toastError } from "../ui/Toasts.tsx";
import { formatLeft } from "./time.ts";
import { useOwnAnswer, usePoll } from "./usePoll.ts";

export const WHO_SEES_VOTES = t(
  "Everyone sees the totals. Nobody, not even a host, is shown who chose what.",
);

/** The poll and stage that this tab last folded away or unfolded. */
const chosen = remembered("poll-shown", { stage: "", shown: true }, "sessionStorage");

function stageOf(poll: Poll): string {
  return `${poll.id} ${poll.open}`;
}

export function showPoll(poll: Poll, shown: boolean): void {
  chosen.value = { stage: stageOf(poll), shown };
}

export function PollNotice() {
  const settings = useRoom().observe("settings").value;
  const poll = usePoll();
  /** The poll that was there before this page, or "" if none was. */
  const found = useRef<string | undefined>(undefined);
  found.current ??= settings && !settings.poll ? "" : poll?.id;
  return (
    <>
      <p class="visually-hidden" role="status">
        {poll?.open && t("New poll: {question}", { question: poll.question })}
      </p>
      {poll && <Foldable key={poll.id} poll={poll} isNew={poll.id !== found.current} />}
    </>
  );
}

/** It unfolds when it opens and when it closes, but an old result waits to be asked for. */
function Foldable({ poll, isNew }: { poll: Poll; isNew: boolean }) {
  const { answer, vote } = useOwnAnswer(poll.id, isNew);
  const sawOpen = useRef(poll.open).current;
  const shown = chosen.value.stage === stageOf(poll) ? chosen.value.shown : sawOpen;
  const box = useRef<HTMLDivElement>(null);
  const toggled = useRef(false);
  const toggle = ({ detail }: MouseEvent) => {
    toggled.current = detail === 0; // By keyboard, so the focus must follow.
    showPoll(poll, !shown);
  };
  useEffect(() => {
    if (toggled.current) box.current?.querySelector("button")?.focus();
    toggled.current = false;
  }, [shown]);
  return (
    <div ref={box} class="poll-notice">
      {shown ? (
        <section class="poll" aria-label={t("Poll")}>
          <div class="poll-heading">
            <h2 class="grow" dir="auto">
              {poll.question}
            </h2>
            <IconButton label={t("Hide the poll")} icon={ChevronUp} onClick={toggle} />
          </div>
          <Answers poll={poll} own={answer} onVote={vote} />
          <p class="muted poll-small">{WHO_SEES_VOTES}</p>
          <PollFooter poll={poll} />
        </section>
      ) : (
        <Button class="poll-folded" icon={ChartBar} onClick={toggle}>
          {poll.open ? t("Show the poll") : t("Show the poll's result")}
        </Button>
      )}
    </div>
  );
}

function totalOf({ votes }: Poll): number {
  return votes.reduce((sum, each) => sum + each, 0);
}

/** Without `onVote`, only the totals. */
export function Answers(props: {
  poll: Poll;
  own?: number | null;
  onVote?(answer: number | null): void;
}) {
  const { poll, own, onVote } = props;
  const total = totalOf(poll);
  return (
    <ul class="poll-answers">
      {poll.answers.map((text, place) => {
        const votes = poll.votes[place] ?? 0;
        const share = total && votes / total;
        return (
          <li key={place}>
            <button
              type="button"
              style={{ "--share": `${100 * share}%` }}
              disabled={!poll.open || !onVote}
              aria-pressed={own === place}
              title={poll.open && own === place ? t("Take back your vote") : undefined}
              onClick={() => onVote?.(own === place ? null : place)}
            >
              {own === place && <Check size={16} aria-hidden="true" />}
              <bdi class="grow">{text}</bdi>
              <span class="poll-figure">{formatNumber(votes, { useGrouping: false })}</span>
              <span class="poll-figure poll-share muted">{formatPercent(share)}</span>
            </button>
          </li>
        );
      })}
    </ul>
  );
}

export function PollFooter({ poll }: { poll: Poll }) {
  const room = useRoom();
  const close = () => room.command("poll.close", { poll: poll.id }).catch(toastError);
  return (
    <div class="poll-footer row">
      <p class="muted poll-small">
        {!poll.open ? (
          t("The poll has closed.")
        ) : poll.closes_at ? (
          <ClosesIn at={poll.closes_at} />
        ) : (
          t("You can change your vote until it closes.")
        )}
      </p>
      {room.can("chat.moderate") && (
        <div class="row">
          {poll.open && <Button onClick={close}>{t("Close voting")}</Button>}
          <ConfirmButton
            action={t("Remove poll")}
            question={t("Remove the poll?")}
            onConfirm={() => room.command("poll.remove", { poll: poll.id })}
          >
            {t("The question and its votes are erased for everyone.")}
          </ConfirmButton>
        </div>
      )}
    </div>
  );
}

function ClosesIn({ at }: { at: number }) {
  const duration = formatLeft(useSecondsUntil(at));
  return t("You can change your vote for another {duration}.", { duration });
}
