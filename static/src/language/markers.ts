// Where something has no name or title, the server stores a marker. Here the page words it.
import { t } from "./text.ts";

const WORDS = new Map([
  ["[deleted-user]", t("Deleted user")],
  ["[operator]", t("The operator")],
  ["[local-file]", t("Local file")],
  ["[library-film]", t("Film from the library")],
  ["[video]", t("Video")],
]);
/** A patch carries either as its `value`. */
const NAME_OR_TITLE = /(^|_)(name|title|value)$/;

/** `JSON.parse` for all that the server sends, so that no screen can show a marker. */
export function parseReply(json: string) {
  if (!json.includes('"[')) return JSON.parse(json);
  return JSON.parse(json, (key, value) => (NAME_OR_TITLE.test(key) && WORDS.get(value)) || value);
}
