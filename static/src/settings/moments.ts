const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function formatMoment(unixMs: number): string {
  return dateAndTime.format(unixMs);
}
