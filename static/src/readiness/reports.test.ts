import assert from "node:assert/strict";
import { test } from "node:test";
import type { PlayerReport } from "../net/protocol.ts";
import { type Acked, needsSending } from "./reports.ts";

const wait = { kind: "buffering", until: 1 } as const;
const report = (fields: Partial<PlayerReport>): PlayerReport => ({
  cue: 2,
  status: "loading",
  duration: null,
  live: false,
  confirmed: false,
  trouble: null,
  ...fields,
});
const wasReady: Acked = { media: "a", report: report({ cue: 1, status: "ready", duration: 60 }) };

test("a socket's first report is always sent", () => {
  assert.ok(needsSending(report({}), { media: "a", wait }, undefined));
});

test("a new item takes one report, unless it is still loading when the wait is over", () => {
  const waiting = { media: "b", wait };
  assert.ok(!needsSending(report({}), waiting, wasReady));
  assert.ok(!needsSending(report({ duration: 90 }), waiting, wasReady));
  assert.ok(needsSending(report({ duration: 90, status: "ready" }), waiting, wasReady));
  assert.ok(needsSending(report({ duration: 90 }), { media: "b", wait: null }, wasReady));
});

test("trouble, its end and an answer are sent during a wait too", () => {
  const waiting = { media: "a", wait };
  const unable = report({ status: "unable", trouble: "refused" });
  assert.ok(needsSending(unable, waiting, wasReady));
  assert.ok(!needsSending(unable, waiting, { media: "a", report: unable }));
  assert.ok(needsSending(report({}), waiting, { media: "a", report: unable }));
  assert.ok(needsSending(report({ duration: 60, confirmed: true }), waiting, wasReady));
});

test("each ready check gets its own answer from a player that is still loading", () => {
  const answered: Acked = { media: "a", report: report({ cue: 1, confirmed: true }) };
  assert.ok(!needsSending(answered.report, { media: "a", wait }, answered));
  assert.ok(needsSending(report({ cue: 2, confirmed: true }), { media: "a", wait }, answered));
});
