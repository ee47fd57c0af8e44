// What a message, and a translation of it, must be like.
import { type MessageFormatElement, parse, TYPE } from "@formatjs/icu-messageformat-parser";
import { splitKey } from "../src/language/message.ts";

export type Catalog = Record<string, string>;

function* walk(elements: MessageFormatElement[]): Generator<MessageFormatElement> {
  for (const element of elements) {
    yield element;
    if ("children" in element) yield* walk(element.children);
    if (!("options" in element)) continue;
    for (const { value } of Object.values(element.options)) yield* walk(value);
  }
}

/** Placeholders as `name`, tags as `<name>`, and the cases of a select as `name=case`. */
export function namesIn(elements: MessageFormatElement[]): Set<string> {
  const names = [...walk(elements)].flatMap((element) => {
    if (element.type === TYPE.literal || element.type === TYPE.pound) return [];
    if (element.type === TYPE.tag) return `<${element.value}>`;
    const cases = element.type === TYPE.select ? Object.keys(element.options) : [];
    return [element.value, ...cases.map((each) => `${element.value}=${each}`)];
  });
  return new Set(names.sort());
}

export function faultOfSyntax(message: string, language: string): string | undefined {
  let elements: MessageFormatElement[];
  try {
    elements = parse(message);
  } catch (error) {
    return `broken ICU syntax (${(error as Error).message})`;
  }
  const categories: string[] = new Intl.PluralRules(language).resolvedOptions().pluralCategories;
  for (const element of walk(elements)) {
    const styled = element.type === TYPE.number && element.style && element.style !== "percent";
    const ordinal = element.type === TYPE.plural && element.pluralType === "ordinal";
    if (styled || ordinal || element.type === TYPE.date || element.type === TYPE.time) {
      return `format {${element.value}} in the code, and pass it as text`;
    }
    if (element.type !== TYPE.plural) continue;
    const forms = Object.keys(element.options).filter((form) => !form.startsWith("="));
    if (forms.sort().join() !== categories.sort().join()) {
      return `the plural of {${element.value}} needs exactly these forms: ${categories.join(", ")}`;
    }
  }
}

export function faultOfTranslation(key: string, text: string, language: string) {
  if (typeof text !== "string" || !text.trim()) return "it is empty";
  const fault = faultOfSyntax(text, language);
  if (fault) return fault;
  const [wanted, found] = [splitKey(key).english, text].map((each) =>
    [...namesIn(parse(each))].join(", "),
  );
  return wanted === found ? undefined : `it has [${found}], and the English has [${wanted}]`;
}

export function faultsOfCatalog(language: string, catalog: Catalog, keys: Iterable<string>) {
  const used = new Set(keys);
  return [...new Set([...used, ...Object.keys(catalog)])].flatMap((key) => {
    const text = catalog[key];
    if (text === undefined) return `${language}: “${key}”: it is missing`;
    const fault = used.has(key) ? faultOfTranslation(key, text, language) : "it is not used";
    return fault ? `${language}: “${key}”: ${fault}` : [];
  });
}
