// The commands behind `npm run messages`. docs/languages.md describes them.
import { readFileSync } from "node:fs";
import { languages, readCatalog, readProject, writeCatalog } from "./project.ts";
import { type Catalog, faultOfTranslation, faultsOfCatalog } from "./rules.ts";

const USAGE = "Usage: npm run messages -- check | missing LANGUAGE | merge LANGUAGE [FILE]";

const [command, language, file] = process.argv.slice(2);
const { files, faults, unmarked } = readProject();

function check(): string[] {
  return [
    ...faults,
    ...unmarked,
    ...languages().flatMap((each) => faultsOfCatalog(each, readCatalog(each), files.keys())),
  ];
}

function printMissing(language: string): string[] {
  const catalog = readCatalog(language);
  const missing = [...files].filter(([key]) => !Object.hasOwn(catalog, key));
  for (const [where, entries] of Map.groupBy(missing, ([, used]) => [...used].join(", "))) {
    console.log(`\n# ${where}\n${entries.map(([key]) => JSON.stringify(key)).join("\n")}`);
  }
  return [];
}

/** Takes the translations that are sound, and drops those that are no longer used. */
function merge(language: string, added: Catalog): string[] {
  const kept = Object.entries(readCatalog(language)).filter(([key]) => files.has(key));
  const refused: string[] = [];
  for (const [key, text] of Object.entries(added)) {
    const fault = files.has(key) ? faultOfTranslation(key, text, language) : "it is not used";
    if (fault) refused.push(`Left out “${key}”: ${fault}`);
    else kept.push([key, text]);
  }
  // A call that cannot be read would make its message look unused.
  if (faults.length === 0) writeCatalog(language, Object.fromEntries(kept));
  return faults.length ? [...faults, "Nothing was merged. Fix these first."] : refused;
}

function run(): string[] {
  if (command === "check") return check();
  if (!language) return [USAGE];
  const [tag = ""] = Intl.getCanonicalLocales(language);
  if (command === "missing") return printMissing(tag);
  if (command !== "merge") return [USAGE];
  return merge(tag, file ? JSON.parse(readFileSync(file, "utf8")) : {});
}

for (const problem of run()) {
  console.error(problem);
  process.exitCode = 1;
}
