// Who did what to whom, for each entry of the room's history.
import type { ComponentChildren } from "preact";
import type { Values } from "../language/message.ts";
import { rich } from "../language/text.ts";
import type { AuditEntry } from "../net/protocol.ts";
import { inviteName } from "../people/effects.tsx";

const ACTIONS: Record<string, (names: Values) => ComponentChildren> = {
  "member.kick": (names) => rich("{actor} <did>removed</did> {target}", names),
  "member.ban": (names) => rich("{actor} <did>banned</did> {target}", names),
  "member.unban": (names) => rich("{actor} <did>cleared the record of</did> {target}", names),
  "member.approve": (names) => rich("{actor} <did>let in</did> {target}", names),
  "member.role": (names) => rich("{actor} <did>changed the role of</did> {target}", names),
  "member.permissions": (names) =>
    rich("{actor} <did>changed the permissions of</did> {target}", names),
  "member.mute": (names) => rich("{actor} <did>muted</did> {target}", names),
  "member.timeout": (names) => rich("{actor} <did>timed out</did> {target}", names),
  "newcomers.configure": (names) =>
    rich("{actor} <did>changed when newcomers may write</did>", names),
  "newcomers.release": (names) =>
    rich("{actor} <did>ended the wait to write for</did> {target}", names),
  "playlist.rename": (names) => rich("{actor} <did>renamed a video added by</did> {target}", names),
  "room.transfer": (names) => rich("{actor} <did>handed the room to</did> {target}", names),
  "admin.hand-over": (names) => rich("{actor} <did>handed the room to</did> {target}", names),
  "admin.ban": (names) => rich("{actor} <did>shut out of the server</did> {target}", names),
  "settings.update": (names) => rich("{actor} <did>changed the settings</did>", names),
  "invite.create": (names) => rich("{actor} <did>made the invite</did> {target}", names),
  "invite.revoke": (names) => rich("{actor} <did>revoked the invite</did> {target}", names),
  "invite.approval": (names) => rich("{actor} <did>changed the invite</did> {target}", names),
  "bot.create": (names) => rich("{actor} <did>made a bot</did>", names),
  "bot.revoke": (names) => rich("{actor} <did>revoked the bot</did> {target}", names),
  "bot.expire": (names) => rich("{actor} <did>expired</did>", names),
  "member.leave": (names) => rich("{actor} <did>left</did>", names),
  "chat.delete": (names) => rich("{actor} <did>deleted a message by</did> {target}", names),
  "chat.slow_mode": (names) => rich("{actor} <did>changed slow mode</did>", names),
  "chat.pin": (names) => rich("{actor} <did>pinned a notice</did>", names),
  "chat.filter": (names) => rich("{actor} <did>changed what the chat blocks</did>", names),
  "playlist.remove": (names) => rich("{actor} <did>removed a video added by</did> {target}", names),
  "poll.create": (names) => rich("{actor} <did>opened a poll</did>", names),
  "poll.close": (names) => rich("{actor} <did>closed a poll</did>", names),
  "poll.remove": (names) => rich("{actor} <did>removed a poll</did>", names),
  "schedule.set": (names) => rich("{actor} <did>scheduled a start</did>", names),
  "schedule.cancel": (names) => rich("{actor} <did>cancelled a scheduled start</did>", names),
  "attendance.keep": (names) =>
    rich("{actor} <did>changed whether attendance is kept</did>", names),
  "attendance.erase": (names) => rich("{actor} <did>erased the attendance</did>", names),
  "playlist.shuffle": (names) => rich("{actor} <did>shuffled the playlist</did>", names),
  "playlist.restore": (names) => rich("{actor} <did>put removed videos back</did>", names),
  "playlist.clear": (names) => rich("{actor} <did>cleared the playlist</did>", names),
  "subtitles.remove": (names) =>
    rich("{actor} <did>removed subtitles added by</did> {target}", names),
};

export function describeAction({
  actor,
  action,
  target,
  details,
  invite,
}: AuditEntry): ComponentChildren {
  const names = {
    actor: actor.id === "operator" ? <i>{actor.name}</i> : <bdi>{actor.name}</bdi>,
    did: (words: ComponentChildren) => <span class="muted">{words}</span>,
    target: <bdi>{invite ? inviteName(invite) : target?.name}</bdi>,
  };
  if (details.turned_down) return rich("{actor} <did>turned down</did> {target}", names);
  if (details.muted === false) return rich("{actor} <did>unmuted</did> {target}", names);
  if (action === "newcomers.release" && details.count !== 1) {
    return rich(
      "{actor} <did>let {count, plural, one {# newcomer} other {# newcomers}} write</did>",
      { ...names, count: Number(details.count) },
    );
  }
  if (action === "chat.pin" && !details.text)
    return rich("{actor} <did>removed the pinned notice</did>", names);
  // Older entries do not say which.
  if (action === "invite.create" && !invite)
    return rich("{actor} <did>made an invite</did>", names);
  if (action === "invite.revoke" && !invite)
    return rich("{actor} <did>revoked an invite</did>", names);
  if (action === "invite.approval" && !invite)
    return rich("{actor} <did>changed an invite</did>", names);
  // A newer server may know more actions than this page.
  return (
    ACTIONS[action]?.(names) ??
    rich("{actor} <did>used {action}</did> {target}", { ...names, action })
  );
}
