import assert from "node:assert/strict";
import { test } from "node:test";
import { AWAY_MS, findArrivals, type GoneSince } from "./arrivals.ts";

test("someone arrives at first and after a real absence, but not after a short one", () => {
  let known: GoneSince = {};
  const arrivedAt = (now: number, ...here: string[]) => {
    const { arrived, after } = findArrivals(known, here, now);
    known = after;
    return arrived;
  };
  assert.deepEqual(arrivedAt(0, "ann", "bob"), ["ann", "bob"]);
  // A node restarts, after hours in which nobody came or went.
  const restart = 100 * AWAY_MS;
  assert.deepEqual(arrivedAt(restart), []);
  assert.deepEqual(arrivedAt(restart + 10_000, "ann"), []);
  assert.deepEqual(arrivedAt(restart + AWAY_MS, "ann", "bob"), ["bob"]);
  arrivedAt(restart + 2 * AWAY_MS, "ann");
  arrivedAt(restart + 3 * AWAY_MS, "ann");
  assert.deepEqual(known, { ann: null });
});
