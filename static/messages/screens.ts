// Prints what the browser tests' tour needs: each screen in the source, and a pattern for each
// message in each language.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type MessageFormatElement, parse, TYPE } from "@formatjs/icu-messageformat-parser";
import { type Node, parseSync, Visitor } from "oxc-parser";
import { splitKey } from "../src/language/message.ts";
import { languages, readCatalog, readProject, SOURCE } from "./project.ts";

/** The components that make a screen, and their attributes that name it. */
const SCREEN = /^(\w*Dialog|Confirm\w*|Notice|Page|Popover)$/;
const TITLE = /^(title|question|label)$/;
/** An object with one of these is a tab, or a section of a dialog. */
const PART = /^(Panel|Body)$/;

function screensIn(file: string) {
  const source = readFileSync(join(SOURCE, file), "utf8");
  const calls: { start: number; key: string }[] = [];
  const variables = new Map<string, Node>();
  const uses: { start: number; name: string }[] = [];
  const titles: Node[] = [];
  new Visitor({
    CallExpression({ callee, arguments: [first], start }) {
      if (callee.type === "Identifier" && callee.name === "t" && first?.type === "Literal")
        calls.push({ start, key: String(first.value) });
    },
    VariableDeclarator({ id, init }) {
      if (id.type === "Identifier" && init) variables.set(id.name, init);
    },
    Identifier: (node) => void uses.push(node),
    JSXOpeningElement({ name, attributes }) {
      if (name.type !== "JSXIdentifier" || !SCREEN.test(name.name)) return;
      for (const each of attributes)
        if (each.type === "JSXAttribute" && TITLE.test(String(each.name.name))) titles.push(each);
    },
    ObjectExpression({ properties }) {
      const named = (pattern: RegExp) =>
        properties.find(
          (it) =>
            it.type === "Property" && it.key.type === "Identifier" && pattern.test(it.key.name),
        );
      const title = named(PART) && named(TITLE);
      if (title) titles.push(title);
    },
  }).visit(parseSync(file, source).program);

  const within = (node: Node) => (it: { start: number }) =>
    node.start <= it.start && it.start < node.end;
  return titles.flatMap((title) => {
    const values = uses.filter(within(title)).flatMap(({ name }) => variables.get(name) ?? []);
    const keys = [title, ...values].flatMap((it) => calls.filter(within(it)).map(({ key }) => key));
    return keys.length ? [{ file, keys }] : [];
  });
}

/** A regular expression, but for `{name}` in the place of each value. */
function patternOf(elements: MessageFormatElement[]): string {
  const parts = elements.map((it) => {
    if (it.type === TYPE.literal) return it.value.replace(/[$()*+.?[\\\]^{|}/]/g, "\\$&");
    if (it.type === TYPE.tag) return patternOf(it.children);
    if (it.type === TYPE.pound) return "{count}";
    if (it.type !== TYPE.plural && it.type !== TYPE.select) return `{${it.value}}`;
    const forms = Object.values(it.options).map(({ value }) => patternOf(value));
    return `(${forms.join("|")})`;
  });
  return parts.join("");
}

const keys = [...readProject().files.keys()];
const patterns = ["en", ...languages()].map((language) => {
  const catalog = readCatalog(language);
  const entries = keys.map((key) => [key, patternOf(parse(catalog[key] ?? splitKey(key).english))]);
  return [language, Object.fromEntries(entries)];
});
const screens = globSync("**/*.tsx", { cwd: SOURCE }).flatMap(screensIn);
console.log(JSON.stringify({ screens, patterns: Object.fromEntries(patterns) }));
