// The page's words. The English is the key, and must be written out in the call: the check of the
// catalogs finds it there.
import type { ComponentChildren } from "preact";
import { catalog, locale } from "./current.ts";
import { Formatter, splitKey, type Values } from "./message.ts";

export { isolated } from "./message.ts";

const formatter = new Formatter(locale);

function fill(key: string, values: Values) {
  return formatter.format(catalog.get(key) ?? splitKey(key).english, values);
}

/** `t("Added {title}", { title })` */
export function t(key: string, values: Record<string, string | number> = {}): string {
  return fill(key, values).join("");
}

/** For a text with elements: `rich("<a>Sign in</a> first", { a: (words) => <a …>{words}</a> })` */
export function rich(key: string, values: Values = {}): ComponentChildren {
  return fill(key, values);
}
