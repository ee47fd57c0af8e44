// The server's sentences, by their `reason`. Their English comes with them, so the page holds none.
import { catalog, locale } from "./current.ts";
import { Formatter, splitKey } from "./message.ts";
import { wordPermissions } from "./permissions.ts";

export interface Explanation {
  reason: string;
  params: Partial<Record<string, string | number>>;
  message: string;
}

/** The param that lists permissions, by reason. */
const LISTS_PERMISSIONS = new Map([
  ["permission.missing", "need"],
  ["permission.cannot_grant", "permissions"],
]);

function withPermissionsWorded(refusal: Explanation): Explanation {
  const { reason, params, message } = refusal;
  const name = LISTS_PERMISSIONS.get(reason);
  if (!name) return refusal;
  const ids = String(params[name]);
  const words = wordPermissions(ids);
  return { reason, params: { ...params, [name]: words }, message: message.replace(ids, words) };
}

/** In a catalog, a refusal's context is its reason, and a word's context is its param's name. */
export function explainer(messages: ReadonlyMap<string, string>, formatter: Formatter) {
  const byReason = new Map([...messages].map(([key, text]) => [splitKey(key).context, text]));
  return (refusal: Explanation): string => {
    const { reason, params, message } = withPermissionsWorded(refusal);
    const translation = byReason.get(reason);
    if (!translation) return message;
    const values = Object.entries(params).map(([name, value]) => {
      const word = messages.get(`${name}::${value}`);
      return [name, word ? formatter.format(word, {}).join("") : value];
    });
    return formatter.format(translation, Object.fromEntries(values)).join("");
  };
}

const formatter = new Formatter(locale);

export const explain = explainer(catalog, formatter);

/** One param of a refusal, for a sentence of the page's own. */
export function explainParam(name: string, { params }: Explanation): string {
  const word = catalog.get(`${name}::${params[name]}`);
  return word ? formatter.format(word, {}).join("") : String(params[name]);
}
