// Permissions in words, for the settings and for refusals.
import { locale } from "./current.ts";
import { t } from "./text.ts";

export const PERMISSION_NAMES = {
  "chat.read": t("Read the chat"),
  "chat.send": t("Write in the chat"),
  "voice.talk": t("Talk in the voice call"),
  "playlist.read": t("See the playlist"),
  "members.read": t("See who is here"),
  "playback.control": t("Play, pause and seek"),
  "playlist.add": t("Add videos"),
  "playlist.manage": t("Arrange the playlist"),
  "chat.moderate": t("Delete messages"),
  "members.manage": t("Manage people"),
  "invites.manage": t("Manage invites"),
  "settings.manage": t("Change settings"),
};

const WORDS = new Map(Object.entries(PERMISSION_NAMES));

/** From ids as the server lists them: "a or b", or "a, b". */
export function wordPermissions(ids: string): string {
  const type = ids.includes(" or ") ? "disjunction" : "conjunction";
  const names = ids
    .split(/ or |, /)
    .map((id) => t("“{permission}”", { permission: WORDS.get(id) ?? id }));
  return new Intl.ListFormat(locale, { type }).format(names);
}
