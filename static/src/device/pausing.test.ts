import assert from "node:assert/strict";
import { test } from "node:test";
import { pausesRoom } from "./pausing.ts";

test("a pause that headphones may have sent counts only when a person repeats it", () => {
  const gaps = [Infinity, 50, 1_000, 60_000];
  const verdicts = (allowed: boolean, mayBeAccidental: boolean) =>
    gaps.map((msSinceLast) => pausesRoom({ allowed, mayBeAccidental, msSinceLast }));
  assert.deepEqual(verdicts(true, false), [true, true, true, true]);
  assert.deepEqual(verdicts(true, true), [false, false, true, false]);
  assert.ok(![...verdicts(false, false), ...verdicts(false, true)].includes(true));
});
