import assert from "node:assert/strict";
import { test } from "node:test";
import { firstCharacters, lastCharacters } from "./characters.ts";

test("shortened text keeps whole characters", () => {
  assert.equal(firstCharacters("a🍿🍿🍿", 2), "a🍿");
  assert.equal(firstCharacters("🍿🍿🍿", 2), "🍿🍿");
  assert.equal(lastCharacters("🍿🍿🍿a", 2), "🍿a");
  for (const shorten of [firstCharacters, lastCharacters]) assert.equal(shorten("a🍿", 9), "a🍿");
});
