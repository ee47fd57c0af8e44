// The room's audit trail, in words.
import { ScrollText } from "lucide-preact";
import { api } from "../net/http.ts";
import type { AuditEntry } from "../net/protocol.ts";
import { EffectLines, inviteName } from "../people/effects.tsx";
import { formatDuration } from "../people/mutes.tsx";
import { inWords } from "../people/roles.tsx";
import { useLivePages } from "../people/useLivePages.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { formatDateTime } from "../ui/format.ts";
import { Empty } from "../ui/Page.tsx";

export function HistorySection() {
  const room = useRoom();
  const { items, more, error } = useLivePages(
    (before?: number) => api("GET /api/rooms/{room}/audit", { room: room.id, query: { before } }),
    [room.observe("waiting").value, room.can("invites.manage") && room.observe("invites").value],
  );
  if (items?.length === 0) {
    return (
      <Empty icon={ScrollText} title="Nothing yet">
        What hosts do to people, invites, bots, settings, the chat and the playlist shows here.
      </Empty>
    );
  }
  return (
    <>
      <ol class="history" aria-label="History">
        {items?.map((entry) => (
          <li key={entry.seq}>
            <p>
              {entry.actor.id === "operator" ? (
                <i>{entry.actor.name}</i>
              ) : (
                <bdi>{entry.actor.name}</bdi>
              )}{" "}
              <span class="muted">{describeAction(entry)}</span>{" "}
              <bdi>{entry.invite ? inviteName(entry.invite) : entry.target?.name}</bdi>
            </p>
            {entry.effects && (
              <div class="small">
                <EffectLines
                  effects={entry.effects}
                  except={entry.action === "bot.expire" ? entry.actor.id : entry.target?.id}
                  done
                />
              </div>
            )}
            <p class="muted small">
              {[formatDateTime(entry.at), ...describeDetails(detailsOf(entry), entry.at)].join(
                " · ",
              )}
            </p>
          </li>
        ))}
      </ol>
      <FormError message={error} />
      {more && <Button onClick={more}>Show more</Button>}
    </>
  );
}

type Details = AuditEntry["details"];

const ACTIONS: Record<string, string> = {
  "member.kick": "removed",
  "member.ban": "banned",
  "member.unban": "cleared the record of",
  "member.approve": "let in",
  "member.role": "changed the role of",
  "member.permissions": "changed the permissions of",
  "member.mute": "muted",
  "member.timeout": "timed out",
  "newcomers.configure": "changed when newcomers may write",
  "newcomers.release": "ended the wait to write for",
  "playlist.rename": "renamed a video added by",
  "room.transfer": "handed the room to",
  "admin.hand-over": "handed the room to",
  "admin.ban": "shut out of the server",
  "settings.update": "changed the settings",
  "invite.create": "made the invite",
  "invite.revoke": "revoked the invite",
  "invite.approval": "changed the invite",
  "bot.create": "made a bot",
  "bot.revoke": "revoked the bot",
  "bot.expire": "expired",
  "member.leave": "left",
  "chat.delete": "deleted a message by",
  "chat.slow_mode": "changed slow mode",
  "chat.pin": "pinned a notice",
  "chat.filter": "changed what the chat blocks",
  "playlist.remove": "removed a video added by",
  "poll.create": "opened a poll",
  "poll.close": "closed a poll",
  "poll.remove": "removed a poll",
  "schedule.set": "scheduled a start",
  "schedule.cancel": "cancelled a scheduled start",
  "attendance.keep": "changed whether attendance is kept",
  "attendance.erase": "erased the attendance",
  "playlist.shuffle": "shuffled the playlist",
  "playlist.restore": "put removed videos back",
  "playlist.clear": "cleared the playlist",
  "subtitles.remove": "removed subtitles added by",
};
/** Already in the action's words, or an id that means nothing to a reader. */
const HIDDEN_DETAILS = new Set(["muted", "invite", "turned_down", "approve", "undoable"]);

function describeAction({ action, details, invite }: AuditEntry): string {
  if (details.turned_down) return "turned down";
  if (action === "newcomers.release" && details.count !== 1)
    return `let ${details.count} newcomers write`;
  if (action === "chat.pin" && !details.text) return "removed the pinned notice";
  // Older entries do not say which.
  if (action === "invite.create" && !invite) return "made an invite";
  if (action === "invite.revoke" && !invite) return "revoked an invite";
  if (action === "invite.approval" && !invite) return "changed an invite";
  return details.muted === false ? "unmuted" : (ACTIONS[action] ?? `used ${action}`);
}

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

const WORDED_DETAILS: Record<string, (value: unknown) => string | never[]> = {
  purge: (on) => (on ? "their messages were deleted" : []),
  guard: (on) => (on ? [] : "the ways in were left as they were"),
  seconds: (seconds) => (seconds ? formatDuration(Number(seconds)) : "off"),
  slow_mode: (seconds) =>
    seconds ? `slow mode: ${formatDuration(Number(seconds))}` : "slow mode: off",
  word_count: (count) => `blocked words: ${count}`,
  links: (on) => (on ? "links are blocked" : "links are allowed"),
  newcomer_wait: (seconds) =>
    seconds ? `newcomers wait ${formatDuration(Number(seconds))}` : "no wait for newcomers",
  newcomer_approval: (on) =>
    on ? "newcomers need approval to write" : "newcomers need no approval to write",
};

/** Such as `["role: viewer"]`. */
function describeDetails(details: Details, at: number): string[] {
  return Object.entries(details).flatMap(([key, value]) => {
    if (HIDDEN_DETAILS.has(key) || value === null || value === "") return [];
    if (key === "expires_in") return `until ${formatDateTime(at + Number(value) * 1000)}`;
    if (WORDED_DETAILS[key]) return WORDED_DETAILS[key](value);
    const name = key.replaceAll("_", " ");
    if (Array.isArray(value)) return `${name}: ${inWords(value)}`;
    if (typeof value === "object") return describeDetails(value as Details, at);
    return `${name}: ${typeof value === "boolean" ? (value ? "yes" : "no") : value}`;
  });
}
