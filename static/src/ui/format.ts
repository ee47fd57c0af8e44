import { locale } from "../language/current.ts";

/** 1349 seconds is "22:29"; an hour or more is "1:02:03". The same in every language. */
export function formatPosition(seconds: number): string {
  const whole = Math.max(0, Math.floor(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const pad = (part: number) => String(part).padStart(2, "0");
  return hours ? `${hours}:${pad(minutes)}:${pad(whole % 60)}` : `${minutes}:${pad(whole % 60)}`;
}

/** "1:02:03" is 3723 seconds. */
export function parsePosition(text: string): number {
  return text.split(":").reduce((seconds, part) => seconds * 60 + Number(part), 0);
}

export function isToday(unixMs: number): boolean {
  return new Date(unixMs).toDateString() === new Date().toDateString();
}

const timeOfDay = new Intl.DateTimeFormat(locale, { hour: "numeric", minute: "2-digit" });

export function formatTimeOfDay(unixMs: number): string {
  return timeOfDay.format(unixMs);
}

const date = new Intl.DateTimeFormat(locale, { dateStyle: "medium" });

export function formatDate(unixMs: number): string {
  return date.format(unixMs);
}

const dateAndTime = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });

export function formatDateTime(unixMs: number): string {
  return dateAndTime.format(unixMs);
}

const lists = new Intl.ListFormat(locale);

/** Such as "Ann, Bo, and Cy". */
export function formatList(items: readonly string[]): string {
  return lists.format(items);
}

/** Such as "Ann, Bo, Cy". */
export const shortLists = new Intl.ListFormat(locale, { style: "narrow" });

export function formatNumber(number: number, options?: Intl.NumberFormatOptions): string {
  return number.toLocaleString(locale, options);
}

const UNITS = [
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
] as const;

/** In the largest unit that divides it: 600 is "10 minutes". */
export function formatDuration(seconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => seconds % size === 0) ?? ["second", 1];
  return formatNumber(seconds / size, { style: "unit", unit, unitDisplay: "long" });
}

const percentages = new Intl.NumberFormat(locale, { style: "percent" });

/** 0.25 is "25%". */
export function formatPercent(share: number): string {
  return percentages.format(share);
}

/** With exactly so many decimals. */
export function formatFixed(number: number, decimals: number): string {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return formatNumber(number, { ...digits, useGrouping: false });
}
