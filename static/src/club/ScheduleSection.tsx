import { useSignal } from "@preact/signals";
import { ListVideo } from "lucide-preact";
import { rich, t } from "../language/text.ts";
import type { Start } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Field, FormError, Select } from "../ui/Field.tsx";
import { Empty } from "../ui/Page.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { CalendarLink, PROBLEMS, useStart } from "./start.tsx";
import { formatMoment, toInput } from "./time.ts";

const HALF_HOUR_MS = 1_800_000;

export function ScheduleSection({ onDone }: { onDone(): void }) {
  const room = useRoom();
  const start = useStart();
  const cancel = () => room.command("schedule.cancel", {}).catch(toastError);
  return (
    <>
      {start && (
        <>
          <p class="club-text">
            {start.problem
              ? PROBLEMS[start.problem]
              : rich("<bdi>{title}</bdi> starts on {date}.", {
                  title: start.title,
                  date: formatMoment(start.at),
                })}
          </p>
          <div class="row club-actions">
            {!start.problem && <CalendarLink />}
            <Button tone="danger" onClick={cancel}>
              {t("Cancel the start")}
            </Button>
          </div>
        </>
      )}
      <StartForm key={start?.at} start={start} onDone={onDone} />
    </>
  );
}

function StartForm({ start, onDone }: { start: Start | undefined; onDone(): void }) {
  const room = useRoom();
  const items = room.observe("playlist").value?.items ?? [];
  const now = room.clock.now();
  const soon = Math.ceil(now / HALF_HOUR_MS + 0.2) * HALF_HOUR_MS;
  const time = useSignal(toInput(start && start.at > now ? start.at : soon));
  const wanted = useSignal(start?.media ?? room.observe("playback").value?.media);
  const media = (items.find(({ id }) => id === wanted.value) ?? items[0])?.id ?? "";
  const { onSubmit, busy, error } = useSubmit(async () => {
    await room.command("schedule.set", { media, at: new Date(time.value).getTime() });
    onDone();
  });
  if (!media) {
    return (
      <Empty icon={ListVideo} title={t("Nothing to schedule")}>
        {t("Add a video to the playlist first.")}
      </Empty>
    );
  }
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return (
    <form class="stack" onSubmit={onSubmit}>
      <Select
        label={t("Video")}
        value={media}
        options={items.map(({ id, title }) => [id, title] as const)}
        onChange={(id) => (wanted.value = id)}
      />
      <Field
        label={t("Start time")}
        type="datetime-local"
        value={time}
        hint={t("In your time zone, {timeZone}. Everyone sees it in their own.", { timeZone })}
        required
      />
      <p class="muted small">
        {t(
          "Everyone gets a countdown. The video then plays from its beginning, whatever was on, and whether or not you are here.",
        )}
      </p>
      <FormError message={error} />
      <div class="dialog-actions">
        <Button type="submit" tone="primary" disabled={busy}>
          {start ? t("Change the start") : t("Schedule the start")}
        </Button>
      </div>
    </form>
  );
}
