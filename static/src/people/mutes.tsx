// Mutes in words, and the choice of when newcomers may write.
import { t } from "../language/text.ts";
import type { Commands, Mute, Settings } from "../net/protocol.ts";
import { Select } from "../ui/Field.tsx";
import { formatDateTime, formatDuration, formatTimeOfDay, isToday } from "../ui/format.ts";

export function describeMute({ reason, until }: Mute): string {
  if (until === null) return reason === "muted" ? t("person::muted") : t("waiting to write");
  const time = isToday(until) ? formatTimeOfDay(until) : formatDateTime(until);
  return reason === "timeout"
    ? t("timed out until {time}", { time })
    : t("may write from {time}", { time });
}

export const UNMUTE_LABELS: Record<Mute["reason"], string> = {
  muted: t("person::Unmute"),
  timeout: t("End timeout"),
  newcomer_wait: t("Let write"),
  newcomer_approval: t("Let write"),
};

/** Both settings as one choice: "approval", or the seconds to wait. */
export function newcomerRule(settings: Settings): string {
  return settings.newcomer_approval ? "approval" : String(settings.newcomer_wait);
}

export function newcomerFields(rule: string): Commands["newcomers.configure"] {
  return rule === "approval"
    ? { approval: true, wait: 0 }
    : { approval: false, wait: Number(rule) };
}

export function NewcomerSelect(props: { rule: string; onChange(rule: string): void }) {
  // A program may have set any other wait.
  const waits = new Set([60, 600, 3_600, Number(props.rule) || 60].sort((a, b) => a - b));
  return (
    <Select
      label={t("Newcomers may write")}
      value={props.rule}
      options={[
        ["0", t("At once")],
        ...[...waits].map(
          (wait) =>
            [String(wait), t("After {duration}", { duration: formatDuration(wait) })] as const,
        ),
        ["approval", t("When a host lets them")],
      ]}
      onChange={props.onChange}
    />
  );
}
