// The project's messages, from the page's source and the server's lists, and its catalogs.
import { existsSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parse } from "smol-toml";
import type { Catalog } from "./rules.ts";
import { readSource } from "./sources.ts";

export const SOURCE = join(import.meta.dirname, "../src");
const SERVER = join(import.meta.dirname, "../../realtime");
const CATALOGS = join(SOURCE, "language/catalogs");

/** From Python's format strings. */
export function asIcu(template: string): string {
  return (
    template
      .replace(/(\{\{\w*\}\})+/g, (braces) => `'${braces.replace(/([{}])\1/g, "$1")}'`)
      .replace(/\{(\w+):,\}/g, "{$1, number}")
      // The server words this param itself, around a number that a translator has no use for.
      .replace("{place}", "")
  );
}

function serverKeys(): [key: string, file: string][] {
  const read = (file: string) => parse(readFileSync(join(SERVER, file), "utf8"));
  const refusals = Object.values(read("errors.toml")).flatMap((group) =>
    Object.entries(group).map(([reason, template]) => `${reason}::${asIcu(template)}`),
  );
  const words = Object.entries(read("error_words.toml")).flatMap(([param, values]) =>
    (values as string[]).map((value) => `${param}::${value}`),
  );
  return [
    ...refusals.map((key): [string, string] => [key, "errors.toml"]),
    ...words.map((key): [string, string] => [key, "error_words.toml"]),
  ];
}

/** `files` has each message's key, with the files that use it. */
export function readProject() {
  const sources = globSync("**/*.{ts,tsx}", { cwd: SOURCE })
    .filter((file) => !/\.(test|d)\.ts$|^net.protocol\.ts$/.test(file))
    .sort()
    .map((file) => ({ file, ...readSource(file, readFileSync(join(SOURCE, file), "utf8")) }));
  const uses = sources.flatMap(({ file, keys }) => keys.map((key) => [key, file] as const));
  const files = new Map<string, Set<string>>();
  for (const [key, file] of [...uses, ...serverKeys()]) {
    files.set(key, (files.get(key) ?? new Set<string>()).add(file));
  }
  return {
    files,
    faults: sources.flatMap(({ faults }) => faults),
    unmarked: sources.flatMap(({ unmarked }) => unmarked),
  };
}

export function languages(): string[] {
  return globSync("*.json", { cwd: CATALOGS }).map((file) => basename(file, ".json"));
}

export function readCatalog(language: string): Catalog {
  const file = join(CATALOGS, `${language}.json`);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
}

export function writeCatalog(language: string, catalog: Catalog): void {
  const sorted = Object.entries(catalog).sort(([a], [b]) => (a < b ? -1 : 1));
  const json = JSON.stringify(Object.fromEntries(sorted), null, 2);
  mkdirSync(CATALOGS, { recursive: true });
  writeFileSync(join(CATALOGS, `${language}.json`), `${json}\n`);
}
