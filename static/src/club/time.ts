// Times as a viewer reads and types them, in the device's own zone.
import { locale } from "../language/current.ts";
import { formatPosition } from "../ui/format.ts";

const DAY_SECONDS = 24 * 3600;

const moment = new Intl.DateTimeFormat(locale, {
  weekday: "short",
  day: "numeric",
  month: "short",
  hour: "numeric",
  minute: "2-digit",
  timeZoneName: "short",
});
const days = new Intl.NumberFormat(locale, { style: "unit", unit: "day", unitDisplay: "long" });

/** Such as "Fri 8 Jan, 20:00 CET". */
export function formatMoment(unixMs: number): string {
  return moment.format(unixMs);
}

/** Such as "4:59", or "2 days 3:04:05". */
export function formatLeft(seconds: number): string {
  const clock = formatPosition(seconds % DAY_SECONDS);
  return seconds < DAY_SECONDS
    ? clock
    : `${days.format(Math.floor(seconds / DAY_SECONDS))} ${clock}`;
}

/** The value of an input for a date and a time. `new Date` reads it back. */
export function toInput(unixMs: number): string {
  const offsetMs = new Date(unixMs).getTimezoneOffset() * 60_000;
  return new Date(unixMs - offsetMs).toISOString().slice(0, 16);
}

/** From the first day's midnight to the end of the last, whatever their lengths. Either may be empty. */
export function periodOf(firstDay: string, lastDay: string): { since?: number; until?: number } {
  const [since, until] = [new Date(`${firstDay}T00:00`), new Date(`${lastDay}T00:00`)];
  until.setDate(until.getDate() + 1);
  // A year that is still being typed lies before 1970.
  const usable = (date: Date) => (date.getTime() > 0 ? date.getTime() : undefined);
  return { since: usable(since), until: usable(until) };
}
