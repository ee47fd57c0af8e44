import assert from "node:assert/strict";
import { test } from "node:test";
import { Lanes } from "./lanes.ts";

test("a message follows one that goes its way, and waits for any other to be gone", () => {
  const lanes = new Lanes(2);
  lanes.take(0, { direction: "ltr", enteredAt: 10, goneAt: 50 });
  assert.equal(lanes.free("ltr", 9), 1);
  lanes.take(1, { direction: "still", enteredAt: 10, goneAt: 40 });
  const freeAt = (now: number) =>
    (["ltr", "rtl", "still"] as const).map((direction) => lanes.free(direction, now));
  assert.deepEqual(freeAt(9), [undefined, undefined, undefined]);
  assert.deepEqual(freeAt(10), [0, undefined, undefined]);
  assert.deepEqual(freeAt(40), [0, 1, 1]);
  assert.deepEqual(freeAt(50), [0, 0, 0]);
});
