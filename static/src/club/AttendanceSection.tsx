import { useSignal } from "@preact/signals";
import { Download, RefreshCw } from "lucide-preact";
import { t } from "../language/text.ts";
import { api, apiUrl } from "../net/http.ts";
import type { Attendee } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { ConfirmButton } from "../ui/Dialog.tsx";
import { Check, Field, FormError } from "../ui/Field.tsx";
import { formatDateTime, formatPosition, formatTimeOfDay } from "../ui/format.ts";
import { toastError } from "../ui/Toasts.tsx";
import { usePages } from "../ui/useRequest.ts";
import { periodOf, toInput } from "./time.ts";

const CSV_HEADINGS = [
  t("Name"),
  t("column::Id"),
  t("First seen"),
  t("Last seen"),
  t("column::Minutes"),
  t("column::Visits"),
];

export function AttendanceSection() {
  const room = useRoom();
  const kept = room.observe("settings").value?.attendance ?? false;
  const today = toInput(room.clock.now()).slice(0, 10);
  const [firstDay, lastDay] = [useSignal(today), useSignal(today)];
  const period = periodOf(firstDay.value, lastDay.value);
  const backwards = (period.until ?? Infinity) <= (period.since ?? 0);
  const { items, more, error, reload } = usePages<Attendee, number>(
    async (offset) =>
      backwards
        ? { items: [], next: null }
        : api("GET /api/rooms/{room}/attendance", { room: room.id, query: { ...period, offset } }),
    [period.since, period.until, kept],
  );
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const query = { ...period, zone, headings: CSV_HEADINGS.join("|"), deleted: t("Deleted user") };
  const oneDay = Boolean(firstDay.value) && firstDay.value === lastDay.value;
  const days = [...new Set([firstDay.value, lastDay.value])].filter(Boolean);
  return (
    <>
      <div>
        <Check
          label={t("Keep attendance in this room")}
          checked={kept}
          onChange={(keep) => room.command("attendance.keep", { keep }).catch(toastError)}
        />
        <p class="muted small">
          {t(
            "Everyone is told, on the join page and in the room. Nothing is recorded while this is off.",
          )}
        </p>
      </div>
      <div class="field-pair">
        <Field label={t("First day")} type="date" value={firstDay} />
        <Field label={t("Last day")} type="date" value={lastDay} />
      </div>
      <FormError message={backwards ? t("The last day is before the first.") : error} />
      <div class="row club-actions">
        {Boolean(items?.length) && (
          <a
            class="button button-primary"
            href={apiUrl("GET /api/rooms/{room}/attendance/csv", { room: room.id, query }).href}
            download={`${[t("fileName::attendance"), ...days].join("_")}.csv`}
          >
            <Download size={17} aria-hidden="true" />
            {t("Download CSV")}
          </a>
        )}
        <Button icon={RefreshCw} onClick={reload}>
          {t("Refresh")}
        </Button>
        <ConfirmButton
          action={t("Erase all")}
          question={t("Erase all attendance?")}
          onConfirm={() => room.command("attendance.erase", {}).then(reload)}
        >
          {t("All that this room has recorded is erased, whatever the day. This cannot be undone.")}
        </ConfirmButton>
      </div>
      {items?.length === 0 && !backwards && (
        <p class="muted">{t("Nobody was recorded in this period.")}</p>
      )}
      {items?.[0] && <Table items={items} format={oneDay ? formatTimeOfDay : formatDateTime} />}
      {more && <Button onClick={more}>{t("Show more")}</Button>}
    </>
  );
}

function Table({ items, format }: { items: Attendee[]; format(unixMs: number): string }) {
  return (
    <table class="attendance small" aria-label={t("Attendance")}>
      <thead>
        <tr>
          <th scope="col">{t("Name")}</th>
          <th scope="col">{t("First seen")}</th>
          <th scope="col">{t("Last seen")}</th>
          <th scope="col">{t("Time here")}</th>
        </tr>
      </thead>
      <tbody>
        {items.map(({ user, first, last, seconds }) => (
          <tr key={user.id}>
            <th scope="row">
              <bdi>{user.name}</bdi>
            </th>
            <td>{format(first)}</td>
            <td>{format(last)}</td>
            <td>{formatPosition(seconds)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
