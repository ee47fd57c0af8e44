import assert from "node:assert/strict";
import { test } from "node:test";
import { formatLeft, periodOf, toInput } from "./time.ts";

process.env.TZ = "Europe/Paris";

test("an input shows the device's own time, in winter and in summer", () => {
  assert.equal(toInput(Date.UTC(2030, 0, 4, 19)), "2030-01-04T20:00");
  assert.equal(toInput(Date.UTC(2030, 6, 4, 23)), "2030-07-05T01:00");
});

test("a period covers whole days, also when the clocks change", () => {
  assert.deepEqual(periodOf("2030-03-31", "2030-03-31"), {
    since: Date.UTC(2030, 2, 30, 23),
    until: Date.UTC(2030, 2, 31, 22),
  });
  assert.deepEqual(periodOf("", "0002-01-01"), { since: undefined, until: undefined });
});

test("a long wait is shown in days", () => {
  assert.equal(formatLeft(299), "4:59");
  assert.match(formatLeft(2 * 86_400 + 3 * 3600 + 245), /^2 .+ 3:04:05$/);
});
