import assert from "node:assert/strict";
import { test } from "node:test";
import { inBatches } from "./batches.ts";
import { nextDucking } from "./levels.ts";

test("a machine with many networks sends every candidate, in signals that fit", () => {
  const sdp = "a=line\r\n".repeat(200);
  const candidates = Array.from({ length: 40 }, (_, n) => `candidate:${n} ${"x".repeat(150)}`);
  const batches = inBatches(sdp, candidates);
  assert.deepEqual(batches.flat(), candidates);
  for (const batch of batches) {
    const signal = {
      seat: "s".repeat(20),
      to: "t".repeat(20),
      attempt: 999,
      sdp,
      candidates: batch,
    };
    assert.ok(JSON.stringify(signal).length <= 4096);
  }
  assert.deepEqual(inBatches(sdp, []), [[]]);
});

test("the film gives way within two ticks, and comes all the way back", () => {
  let level = nextDucking(nextDucking(1, true), true);
  assert.deepEqual([level, nextDucking(level, true)], [0.3, 0.3]);
  for (let tick = 0; tick < 10; tick++) level = nextDucking(level, false);
  assert.equal(level, 1);
});
