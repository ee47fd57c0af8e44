// Where something has no name or title, the server stores a marker. Here the page words it.
import { t } from "./text.ts";

const NAMES = new Map([
  ["[deleted-user]", t("Deleted user")],
  ["[operator]", t("The operator")],
]);
const TITLES = new Map([
  ["[local-file]", t("Local file")],
  ["[library-film]", t("Film from the library")],
  ["[video]", t("Video")],
]);

function worded(this: { path?: unknown }, key: string, value: string) {
  // A patch names its field in its path.
  const field = key === "value" ? String(this.path) : key;
  if (/(^|[_/])name$/.test(field)) return NAMES.get(value) ?? value;
  if (/(^|[_/])title$/.test(field)) return TITLES.get(value) ?? value;
  return value;
}

/** `JSON.parse` for all that the server sends, so that no screen can show a marker. */
export function parseReply(json: string) {
  return JSON.parse(json, json.includes('"[') ? worded : undefined);
}
