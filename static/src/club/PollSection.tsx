import { useSignal } from "@preact/signals";
import { Plus, X } from "lucide-preact";
import { useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Field, FormError, Select } from "../ui/Field.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { Answers, PollFooter, WHO_SEES_VOTES } from "./PollCard.tsx";
import { toInput } from "./time.ts";
import { usePoll } from "./usePoll.ts";

const [MIN_ANSWERS, MAX_ANSWERS] = [2, 10];
/** A number is minutes from now. */
const CLOSINGS: [string, string][] = [
  ["hand", t("When a host closes it")],
  ["1", t("After 1 minute")],
  ["5", t("After 5 minutes")],
  ["60", t("After 1 hour")],
  ["time", t("At a time that I choose")],
];

export function PollSection({ onDone }: { onDone(): void }) {
  const poll = usePoll();
  if (!poll?.open) return <PollForm replaces={Boolean(poll)} onDone={onDone} />;
  return (
    <>
      <h3 class="club-text" dir="auto">
        {poll.question}
      </h3>
      <Answers poll={poll} />
      <PollFooter poll={poll} />
    </>
  );
}

function PollForm({ replaces, onDone }: { replaces: boolean; onDone(): void }) {
  const room = useRoom();
  const question = useSignal("");
  const answers = useSignal(["", ""]);
  const closing = useSignal("hand");
  const time = useSignal(toInput(room.clock.now() + 3_600_000));
  const list = useRef<HTMLDivElement>(null);
  const closesAt = () => {
    if (closing.value === "hand") return null;
    if (closing.value === "time") return new Date(time.value).getTime();
    return Math.round(room.clock.now() + Number(closing.value) * 60_000);
  };
  const { onSubmit, busy, error } = useSubmit(async () => {
    await room.command("poll.create", {
      question: question.value.trim(),
      answers: answers.value
        .map((text) => text.trim())
        .filter((text, n) => text || n < MIN_ANSWERS),
      closes_at: closesAt(),
    });
    onDone();
  });
  const change = (changed: string[]) => {
    answers.value = changed;
    requestAnimationFrame(() =>
      [...(list.current?.querySelectorAll("input") ?? [])].at(-1)?.focus(),
    );
  };
  return (
    <form class="stack" onSubmit={onSubmit}>
      <Field label={t("Question")} value={question} maxLength={300} required />
      <div ref={list} class="poll-inputs">
        {answers.value.map((text, place) => (
          <div key={place} class="row">
            <input
              class="input grow"
              aria-label={t("Answer {number}", { number: place + 1 })}
              placeholder={t("Answer {number}", { number: place + 1 })}
              maxLength={100}
              required={place < MIN_ANSWERS}
              value={text}
              onInput={(event) => {
                answers.value = answers.value.with(place, event.currentTarget.value);
              }}
            />
            {answers.value.length > MIN_ANSWERS && (
              <IconButton
                label={t("Remove answer {number}", { number: place + 1 })}
                icon={X}
                onClick={() => change(answers.value.toSpliced(place, 1))}
              />
            )}
          </div>
        ))}
        {answers.value.length < MAX_ANSWERS && (
          <Button tone="quiet" icon={Plus} onClick={() => change([...answers.value, ""])}>
            {t("Add an answer")}
          </Button>
        )}
      </div>
      <Select
        label={t("Voting ends")}
        value={closing.value}
        options={CLOSINGS}
        onChange={(value) => (closing.value = value)}
      />
      {closing.value === "time" && (
        <Field label={t("Closing time")} type="datetime-local" value={time} required />
      )}
      <p class="muted small">{WHO_SEES_VOTES}</p>
      {replaces && <p class="muted small">{t("This replaces the last poll and its result.")}</p>}
      <FormError message={error} />
      <div class="dialog-actions">
        <Button type="submit" tone="primary" disabled={busy}>
          {t("Ask the room")}
        </Button>
      </div>
    </form>
  );
}
