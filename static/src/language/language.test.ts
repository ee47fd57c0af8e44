import assert from "node:assert/strict";
import { test } from "node:test";
import type { VNode } from "preact";
import { chooseLanguage, directionOf, localeFor } from "./choice.ts";
import { parseReply } from "./markers.ts";
import { Formatter } from "./message.ts";
import { explainer } from "./refusals.ts";
import { rich, t } from "./text.ts";

test("the first wanted language that is offered is chosen, with the browser's region", () => {
  const choose = (...wanted: string[]) => chooseLanguage(wanted, ["en", "ar", "es", "zh-Hans"]);
  for (const tag of ["zh", "zh-CN", "zh-SG", "zh-Hans-HK"]) assert.equal(choose(tag), "zh-Hans");
  assert.equal(choose("de", "en-US@posix", "es-MX", "en"), "es");
  assert.equal(choose("en-GB", "es"), "en");
  assert.equal(choose("zh-TW"), "en");
  assert.equal(localeFor("es", ["en-GB", "es-MX"]), "es-MX-u-nu-latn");
  assert.equal(localeFor("es", ["en-GB"]), "es-u-nu-latn");
  assert.deepEqual(["ar", "he", "zh-Hans"].map(directionOf), ["rtl", "rtl", "ltr"]);
});

test("a value stays text, and cannot reorder its sentence", () => {
  const title = "<b>{x}</b> # '{' \\x41 $&";
  assert.equal(t("verb::Add {title}", { title }), `Add ${title}`);
  assert.equal(t("Add {title}", { title: "سلام" }), "Add \u2068سلام\u2069");
  assert.deepEqual(new Formatter("ar").format("{name}", { name: "Ann" }), ["\u2068Ann\u2069"]);
  const parts = rich("<bdi>{title}</bdi><a>go</a>", { title, a: (words) => `[${words}]` });
  const [name, link] = parts as [VNode, string];
  assert.deepEqual([name.type, name.props.children, link], ["bdi", [title], "[go]"]);
});

test("plurals and numbers follow the locale", () => {
  const message = "{n, plural, =0 {none} two {two} few {# few} other {#}}";
  const egyptian = new Formatter(localeFor("ar", ["ar-EG"]));
  const arabic = (n: number) => egyptian.format(message, { n }).join("");
  assert.deepEqual([0, 2, 3, 100].map(arabic), ["none", "two", "3 few", "100"]);
  assert.equal(
    t("{n} {n, number} {n, plural, one {#} other {#}}", { n: 1234 }),
    "1234 1,234 1,234",
  );
});

test("a refusal is told by its reason, with its words, or else by its message", () => {
  const catalog = new Map([
    ["rate.exceeded::Too many", "{limit}: {seconds, plural, one {# segundo} other {# segundos}}"],
    ["limit::new rooms", "salas nuevas"],
  ]);
  const explain = explainer(catalog, new Formatter("es"));
  const refusal = { params: { limit: "new rooms", seconds: 1 }, message: "English" };
  assert.equal(explain({ ...refusal, reason: "rate.exceeded" }), "salas nuevas: 1 segundo");
  assert.equal(explain({ ...refusal, reason: "not.known" }), "English");
});

test("a refusal words its permissions, in English too", () => {
  const need = "chat.send or playlist.add";
  const missing = { reason: "permission.missing", params: { need }, message: `Needs ${need}.` };
  const english = explainer(new Map(), new Formatter("en"));
  assert.equal(english(missing), "Needs “Write in the chat” or “Add videos”.");
  const catalog = new Map([["permission.cannot_grant::English", "No: {permissions}"]]);
  const params = { permissions: "chat.send, new.one" };
  const refusal = { reason: "permission.cannot_grant", params, message: "" };
  const translated = explainer(catalog, new Formatter("es"));
  assert.equal(translated(refusal), "No: “Write in the chat” and “new.one”");
});

test("markers are worded in names, titles and patches, and not in what people say", () => {
  const parsed = (sent: object) => parseReply(JSON.stringify(sent));
  assert.equal(parsed({ user: { name: "[deleted-user]" } }).user.name, "Deleted user");
  assert.equal(parsed({ path: "/items/0/title", value: "[local-file]" }).value, "Local file");
  const typed = [
    { text: "[local-file]", name: "[video]", title: "[operator]" },
    { path: "/notice", value: "[operator]" },
    { path: "/options/1", value: "[video]" },
  ];
  assert.deepEqual(parsed(typed), typed);
});
