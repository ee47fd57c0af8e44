// The details under an entry of the room's history.
import { t } from "../language/text.ts";
import type { AuditEntry, Permission, Role } from "../net/protocol.ts";
import { inWords, ROLE_WORDS } from "../people/roles.tsx";
import { formatDateTime, formatDuration } from "../ui/format.ts";

type Details = AuditEntry["details"];

/** Without what the action's words have said, and with a setting under its own name. */
function detailsOf({ action, details, invite }: AuditEntry): Details {
  if (action === "newcomers.release") return {};
  if (action === "newcomers.configure") {
    const { wait = null, approval = null } = details;
    return approval
      ? { newcomer_approval: true }
      : { newcomer_wait: wait, newcomer_approval: wait === null ? approval : null };
  }
  return invite ? { ...details, label: null } : details;
}

const duration = (seconds: unknown) => formatDuration(Number(seconds));

/** Any other detail is in the action's words already, or means nothing to a reader. */
const WORDS: Record<string, (value: unknown, at: number) => string | string[]> = {
  settings: (settings, at) => describe(settings as Details, at),
  expires_in: (seconds, at) =>
    t("until {time}", { time: formatDateTime(at + Number(seconds) * 1000) }),
  purge: (on) => (on ? t("their messages were deleted") : []),
  guard: (on) => (on ? [] : t("the ways in were left as they were")),
  seconds: (seconds) => (seconds ? duration(seconds) : t("slow_mode::off")),
  slow_mode: (seconds) =>
    seconds ? t("slow mode: {duration}", { duration: duration(seconds) }) : t("slow mode: off"),
  word_count: (count) => t("blocked words: {count, number}", { count: Number(count) }),
  links: (on) => (on ? t("links are blocked") : t("links are allowed")),
  newcomer_wait: (seconds) =>
    seconds
      ? t("newcomers wait {duration}", { duration: duration(seconds) })
      : t("no wait for newcomers"),
  newcomer_approval: (on) =>
    on ? t("newcomers need approval to write") : t("newcomers need no approval to write"),
  name: (name) => t("name: {name}", { name: String(name) }),
  label: (label) => t("label: {label}", { label: String(label) }),
  text: (text) => t("text: {text}", { text: String(text) }),
  uses: (count) => t("uses: {count, number}", { count: Number(count) }),
  max_members: (count) => t("max members: {count, number}", { count: Number(count) }),
  join_policy: (policy) => (policy === "open" ? t("join policy: open") : t("join policy: invite")),
  role: (role) => t("role: {role}", { role: ROLE_WORDS[role as Role] }),
  newcomer_role: (role) => t("newcomer role: {role}", { role: ROLE_WORDS[role as Role] }),
  role_permissions: (lists) =>
    Object.entries(lists as Record<Role, Permission[]>).map(([role, list]) =>
      t("{role}: {permissions}", { role: ROLE_WORDS[role as Role], permissions: inWords(list) }),
    ),
  permissions: (list) =>
    t("permissions: {permissions}", { permissions: inWords(list as Permission[]) }),
  grant: (list) => t("grant: {permissions}", { permissions: inWords(list as Permission[]) }),
  revoke: (list) => t("revoke: {permissions}", { permissions: inWords(list as Permission[]) }),
  approval: (on) => (on ? t("approval: yes") : t("approval: no")),
  listed: (on) => (on ? t("listed: yes") : t("listed: no")),
  keep: (on) => (on ? t("keep: yes") : t("keep: no")),
  password: (on) => (on ? t("password: yes") : t("password: no")),
};

function describe(details: Details, at: number): string[] {
  return Object.entries(details).flatMap(([key, value]) =>
    value === null || value === "" ? [] : (WORDS[key]?.(value, at) ?? []),
  );
}

/** Such as `["role: viewer"]`. */
export function describeDetails(entry: AuditEntry): string[] {
  return describe(detailsOf(entry), entry.at);
}
