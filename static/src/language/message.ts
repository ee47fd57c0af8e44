// Fills in a message, which is in ICU syntax. Values are never read as syntax or as markup.
import { type MessageFormatElement, parse, TYPE } from "@formatjs/icu-messageformat-parser";
import { type ComponentChild, type ComponentChildren, h } from "preact";
import { directionOf } from "./choice.ts";

export type Values = Record<
  string,
  ComponentChild | ((children: ComponentChildren) => ComponentChild)
>;

const CONTEXT = /^([\w.]+)::/;
const RIGHT_TO_LEFT =
  /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Thaana}\p{sc=Nko}\p{sc=Syriac}\u202a-\u202e]/u;
/** These need no function among the values. */
export const PLAIN_TAGS = ["b", "bdi", "code", "em", "kbd", "strong"];

/** A key is its English, after a context such as "verb::" if it has one. */
export function splitKey(key: string): { context?: string; english: string } {
  return { context: CONTEXT.exec(key)?.[1], english: key.replace(CONTEXT, "") };
}

/** The marks keep a name from reordering the sentence around it. */
export function isolated(text: string): string {
  return `\u2068${text}\u2069`;
}

export class Formatter {
  readonly #parsed = new Map<string, MessageFormatElement[]>();
  readonly #rightToLeft: boolean;
  readonly #plurals: Intl.PluralRules;
  readonly #digits: Intl.NumberFormat;
  readonly #numbers: Intl.NumberFormat;
  readonly #percentages: Intl.NumberFormat;

  constructor(locale: string) {
    this.#rightToLeft = directionOf(locale) === "rtl";
    this.#plurals = new Intl.PluralRules(locale);
    this.#digits = new Intl.NumberFormat(locale, { useGrouping: false });
    this.#numbers = new Intl.NumberFormat(locale);
    this.#percentages = new Intl.NumberFormat(locale, { style: "percent" });
  }

  format(message: string, values: Values): ComponentChild[] {
    const elements = this.#parsed.get(message) ?? parse(message);
    this.#parsed.set(message, elements);
    return this.#fill(elements, values, Number.NaN, false);
  }

  /** `count` is what # stands for. `apart` says that an element isolates the values already. */
  #fill(all: MessageFormatElement[], values: Values, count: number, apart: boolean) {
    return all.flatMap((element): ComponentChild[] => {
      if (element.type === TYPE.literal) return [element.value];
      if (element.type === TYPE.pound) return [this.#numbers.format(count)];
      const value = values[element.value];
      switch (element.type) {
        case TYPE.tag: {
          const bdi = element.value === "bdi";
          const children = this.#fill(element.children, values, count, apart || bdi);
          return [typeof value === "function" ? value(children) : h(element.value, {}, children)];
        }
        case TYPE.plural: {
          const { options, offset } = element;
          const rest = Number(value) - offset;
          const form = options[`=${value}`] ?? options[this.#plurals.select(rest)] ?? options.other;
          return this.#fill(form?.value ?? [], values, rest, apart);
        }
        case TYPE.select: {
          const form =
            element.options[Object.hasOwn(element.options, `${value}`) ? `${value}` : "other"];
          return this.#fill(form?.value ?? [], values, count, apart);
        }
        case TYPE.number: {
          const format = element.style === "percent" ? this.#percentages : this.#numbers;
          return [format.format(Number(value))];
        }
        default:
          if (typeof value === "number") return [this.#digits.format(value)];
          if (typeof value !== "string" || apart || !value) return [value];
          return [this.#rightToLeft || RIGHT_TO_LEFT.test(value) ? isolated(value) : value];
      }
    });
  }
}
