// Finds the messages in a source file, and the texts that are not marked as messages.

import { type MessageFormatElement, parse } from "@formatjs/icu-messageformat-parser";
import { type Node, parseSync, Visitor } from "oxc-parser";
import { PLAIN_TAGS, splitKey } from "../src/language/message.ts";
import { faultOfSyntax, namesIn } from "./rules.ts";

/** Attributes and properties that people read. */
const SHOWN = new Set(
  `action alt aria-description aria-label aria-roledescription aria-valuetext hint label legend
  message placeholder question text title`.split(/\s+/),
);
/** The same in every language. */
const NAMES = /Matinee|YouTube|Syncplay/g;

function hasWords(text: string): boolean {
  return /\p{Letter}{2}/u.test(text.replace(NAMES, ""));
}

/** Catches a text outside JSX, such as a toast's: words that begin with a capital. */
function looksLikeProse(text: string): boolean {
  return /(^|\s)\p{Lu}\p{Ll}*,? \p{Ll}+/u.test(text.replace(NAMES, ""));
}

function literalOf(node: Node | undefined): string | undefined {
  if (node?.type === "Literal" && typeof node.value === "string") return node.value;
  if (node?.type !== "TemplateLiteral") return undefined;
  return node.quasis.map(({ value }) => value.cooked).join("0");
}

/** The parts of an expression that may be its value. */
function outcomes(node: Node | null | undefined): Node[] {
  if (!node) return [];
  switch (node.type) {
    case "JSXExpressionContainer":
    case "ParenthesizedExpression":
      return outcomes(node.expression);
    case "ConditionalExpression":
      return [node.consequent, node.alternate].flatMap(outcomes);
    case "LogicalExpression":
      return [node.left, node.right].flatMap(outcomes);
    case "BinaryExpression":
      return node.operator === "+" ? [node.left, node.right].flatMap(outcomes) : [];
    default:
      return [node];
  }
}

/** Undefined if they cannot be told from the call. */
function namesGiven(values: Node | undefined): string[] | undefined {
  if (!values) return [];
  if (values.type !== "ObjectExpression") return undefined;
  const names = values.properties.map((each) =>
    each.type === "Property" && each.key.type === "Identifier" ? each.key.name : undefined,
  );
  return names.every((name) => name !== undefined) ? names : undefined;
}

function faultOfCall(elements: MessageFormatElement[], callee: string, values: Node | undefined) {
  const names = [...namesIn(elements)];
  if (callee === "t" && names.some((name) => name.startsWith("<"))) return "tags need rich()";
  const given = namesGiven(values);
  const lacking = names
    .filter((name) => !PLAIN_TAGS.some((tag) => name === `<${tag}>`) && !name.includes("="))
    .find((name) => given && !given.includes(name.replace(/[<>]/g, "")));
  return lacking && `no value is given for ${lacking}`;
}

export function readSource(file: string, source: string) {
  const { program, errors } = parseSync(file, source);
  const keys: string[] = [];
  const faults = errors.map(({ message }) => `${file}: ${message}`);
  const unmarked = new Map<number, string>();
  const exempt = new Set<Node | undefined>();
  const lines = source.split("\n");
  const lineOf = ({ start }: Node) => source.slice(0, start).split("\n").length;
  const note = (node: Node, text = literalOf(node) ?? "") => {
    if (!hasWords(text) || exempt.has(node)) return;
    const line = lineOf(node);
    if (
      lines
        .slice(Math.max(0, line - 2), line)
        .join()
        .includes("not translated:")
    )
      return;
    unmarked.set(node.start, `${file}:${line}: “${text.trim()}” is not in t()`);
  };
  const noteOutcomes = (node: Node | null) => {
    for (const outcome of outcomes(node)) note(outcome);
  };
  const noteChildren = ({ children }: { children: Node[] }) => {
    for (const child of children) {
      if (child.type === "JSXText") note(child, child.value);
      else noteOutcomes(child);
    }
  };
  const noteProse = (node: Node) => looksLikeProse(literalOf(node) ?? "") && note(node);

  new Visitor({
    CallExpression(node) {
      const callee = node.callee.type === "Identifier" ? node.callee.name : "";
      const [first, values] = node.arguments;
      if (callee === "toast") noteOutcomes(first ?? null);
      if (callee !== "t" && callee !== "rich") return;
      exempt.add(first);
      const key = first?.type === "Literal" ? literalOf(first) : undefined;
      const { english } = splitKey(key ?? "");
      const fault =
        key === undefined
          ? "write the message out, in double quotes"
          : (faultOfSyntax(english, "en") ?? faultOfCall(parse(english), callee, values));
      if (fault) faults.push(`${file}:${lineOf(node)}: ${fault}`);
      else if (key) keys.push(key);
    },
    JSXElement(node) {
      const { name } = node.openingElement;
      if (name.type !== "JSXIdentifier" || name.name !== "code") noteChildren(node);
    },
    JSXFragment: noteChildren,
    JSXAttribute({ name, value }) {
      if (name.type === "JSXIdentifier" && SHOWN.has(name.name)) noteOutcomes(value);
    },
    Property({ key, value }) {
      if (key.type !== "Identifier" || !SHOWN.has(key.name)) return;
      for (const outcome of outcomes(value)) {
        if (/^\p{Lu}/u.test(literalOf(outcome) ?? "")) note(outcome);
      }
    },
    Literal: noteProse,
    TemplateLiteral: noteProse,
  }).visit(program);
  return { keys, faults, unmarked: [...unmarked.values()] };
}
