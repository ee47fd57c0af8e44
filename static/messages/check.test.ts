import assert from "node:assert/strict";
import { test } from "node:test";
import { Formatter, splitKey } from "../src/language/message.ts";
import { asIcu, readProject } from "./project.ts";
import { faultOfSyntax, faultOfTranslation, faultsOfCatalog } from "./rules.ts";
import { readSource } from "./sources.ts";

test("a catalog has each message, and no other", () => {
  assert.deepEqual(faultsOfCatalog("es", { Yes: "Sí", Old: "Viejo" }, ["Yes", "No"]), [
    "es: “No”: it is missing",
    "es: “Old”: it is not used",
  ]);
});

test("a translation keeps the placeholders and tags, and has its language's plurals", () => {
  const fault = (text: string, language = "zh-Hans") =>
    faultOfTranslation("x::<a>{n}</a> left", text, language) ?? "";
  assert.equal(fault("<a>{n, plural, other {#}}</a>"), "");
  assert.match(fault("<a>{n, plural, one {#} other {#}}</a>", "ar"), /needs exactly these forms/);
  assert.match(fault("<a>{n</a>"), /broken ICU/);
  assert.match(fault("<a>{m}</a>"), /the English has/);
  assert.match(fault("<b>{n}</b>"), /the English has/);
  assert.match(fault(" "), /empty/);
});

test("text that is not marked is found", () => {
  const found = (code: string) => readSource("a.tsx", code).unmarked.length;
  for (const code of [
    "<p>hello</p>",
    '<p title="hello" />',
    '<p aria-label={on ? t("On") : "off"} />',
    '<>{on && "off"}</>',
    'toast("Saved")',
    'const menu = { label: "Save" }',
    'throw new Error("That is wrong.")',
  ]) {
    assert.equal(found(code), 1, code);
  }
  assert.equal(found('<p class="a b" title={t("Go on")}>Matinee · <code>ls</code></p>'), 0);
});

test("a call has a message that can be read, and its values", () => {
  assert.deepEqual(readSource("a.ts", 't("Add {x}", { x }) // t("No")').keys, ["Add {x}"]);
  for (const code of [
    "t(key)",
    't("{x")',
    't("{x}", { y })',
    't("<b>x</b>")',
    'rich("<a>x</a>")',
  ]) {
    assert.equal(readSource("a.ts", code).faults.length, 1, code);
  }
});

test("the server's errors become messages", () => {
  const message = asIcu("{{1}}{{1}}2, {max:,}");
  assert.equal(new Formatter("en").format(message, { max: 1000 }).join(""), "{1}{1}2, 1,000");
  const keys = [...readProject().files.keys()];
  assert.ok(keys.includes("poll.closed::The poll has closed.") && keys.includes("role::owner"));
  for (const key of keys) assert.equal(faultOfSyntax(splitKey(key).english, "en"), undefined, key);
});
