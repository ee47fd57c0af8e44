import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { test } from "node:test";

/** A folder may import only from itself and from those before it. "." is src itself. */
const ORDER =
  "language net ui accounts room player readiness library uploads playlist subtitles people chat invites settings desktop voice club device pages .".split(
    " ",
  );

const cwd = import.meta.dirname;
const imports = new Map(
  globSync("**/*.{ts,tsx}", { cwd }).map((file) => {
    const source = readFileSync(posix.join(cwd, file), "utf8");
    const targets = [...source.matchAll(/(?:from |import[ (])"(\.[^"]+)"/g)];
    return [file, targets.map(([, target = ""]) => posix.join(posix.dirname(file), target))];
  }),
);

function rank(file: string): number {
  const folder = posix.dirname(file).split("/")[0] ?? "";
  assert.ok(ORDER.includes(folder), `Give ${folder}/ a place in ORDER`);
  return ORDER.indexOf(folder);
}

test("a folder imports only from those before it", () => {
  assert.ok(imports.get("main.tsx")?.includes("pages/Home.tsx"));
  for (const [file, targets] of imports) {
    const own = rank(file);
    for (const target of targets) assert.ok(rank(target) <= own, `${file} imports ${target}`);
  }
});

test("no files import each other in a circle", () => {
  const checked = new Set<string>();
  const visit = (file: string, path: string[]) => {
    assert.ok(!path.includes(file), [...path, file].join(" imports "));
    if (checked.has(file)) return;
    for (const target of imports.get(file) ?? []) visit(target, [...path, file]);
    checked.add(file);
  };
  for (const file of imports.keys()) visit(file, []);
});

test("net/ takes only the frames and the map of endpoints from the protocol's types", () => {
  for (const file of globSync("net/*.ts", { cwd })) {
    const source = readFileSync(posix.join(cwd, file), "utf8");
    const names = /\{([^{}]*)\} from "\.\/protocol\.ts"/.exec(source)?.[1]?.match(/\w+/g) ?? [];
    for (const name of names) assert.match(name, /Frame$|^Endpoints$/, `${file} imports ${name}`);
  }
});
