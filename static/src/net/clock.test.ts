import assert from "node:assert/strict";
import { test } from "node:test";
import { estimateOffset, isNeeded, type Probe, recentProbes } from "./clock.ts";

const OFFSET = 7 * 60_000;

function probe(sent: number, out: number, back: number, offset = OFFSET): Probe {
  return { sent, server: Math.floor(sent + out + offset), received: sent + out + back };
}

test("a clock minutes wrong is found within 4 ms, over a 150 ms round trip with jitter", () => {
  let seed = 1;
  const delay = () => {
    seed = (seed * 48271) % 2147483647;
    return 55 + (seed / 2147483647) * 40;
  };
  const errors = Array.from({ length: 500 }, () => {
    const probes = Array.from({ length: 30 }, (_, index) => probe(index * 700, delay(), delay()));
    return Math.abs(estimateOffset(probes) - OFFSET);
  });
  assert.ok(errors.filter((error) => error < 4).length >= 475);
});

test("probes that queued, in either direction, do not pull the estimate", () => {
  const probes = [probe(0, 900, 20), probe(1000, 20, 400), probe(2000, 300, 2500)];
  assert.ok(Math.abs(estimateOffset(probes) - OFFSET) < 1);
});

test("after a sleep, one probe outweighs all from before it", () => {
  const before = Array.from({ length: 30 }, (_, index) => probe(index * 1000, 5, 5));
  const slept = OFFSET + 3_600_000;
  assert.ok(Math.abs(estimateOffset([...before, probe(31_000, 80, 80, slept)]) - slept) < 1);
});

test("a short break keeps the probes from before it, and a long one does not", () => {
  const probes = Array.from({ length: 40 }, (_, index) => probe(index * 10_000, 5, 5));
  assert.ok(recentProbes(probes, 390_000 + 60_000) >= 30);
  assert.equal(recentProbes(probes, 390_000 + 600_000), 0);
});

test("a link that carries frames is probed a third as often, once the clock is known", () => {
  const sent = (first: number, quietMs: number) =>
    Array.from({ length: 30 }, (_, index) => isNeeded(first + index, quietMs)).filter(Boolean);
  assert.equal(sent(1, 0).length, 30);
  assert.equal(sent(31, 0).length, 10);
  assert.equal(sent(31, 9_000).length, 30);
});
