import assert from "node:assert/strict";
import { test } from "node:test";
import data from "emojibase-data/en/data.json" with { type: "json" };
import spanish from "emojibase-data/es/data.json" with { type: "json" };
import chinese from "emojibase-data/zh/data.json" with { type: "json" };
import { offered, searchEmoji } from "./emoji.ts";

const all = offered(data);
const labels = (search: string) => searchEmoji(all, search).map(({ label }) => label);

test("the search finds names and tags, the closest first", () => {
  assert.equal(labels("Popcorn")[0], "popcorn");
  assert.equal(labels("cat")[0], "cat");
  assert.equal(labels(":thumbs_up:")[0], "thumbs up");
  assert.ok(labels("lol").includes("face with tears of joy"));
  assert.deepEqual(labels("zzzzzz"), []);
});

test("Spanish is found without its accents, and Chinese within a word", () => {
  assert.equal(searchEmoji(offered(spanish), "camara de cine")[0]?.emoji, "🎥");
  assert.ok(searchEmoji(offered(chinese), "米花").some(({ emoji }) => emoji === "🍿"));
});

test("parts of emoji are not offered", () => {
  assert.equal(all[0]?.label, "grinning face");
  assert.deepEqual([...labels("skin tone"), ...labels("regional indicator")], []);
});
