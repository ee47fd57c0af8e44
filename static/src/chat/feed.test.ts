import assert from "node:assert/strict";
import { test } from "node:test";
import type { EventFrame } from "../net/protocol.ts";
import { ChatFeed } from "./feed.ts";

function event(prev: number, seq: number, stream = "s"): EventFrame {
  return { type: "event", resource: "chat", seq, prev, stream, data: {} };
}

function shown(feed: ChatFeed) {
  feed.flush();
  return feed.entries.value;
}

const held = (feed: ChatFeed) => shown(feed).map(({ seq }) => seq);

test("a missed event is asked for again, and a repeated one shown once", () => {
  const feed = new ChatFeed();
  feed.receive(event(3, 5));
  assert.equal(feed.receive(event(8, 9)), "gap");
  assert.deepEqual(feed.resume, { after: 5, stream: "s" });
  for (const frame of [event(3, 5), event(5, 8), event(8, 9)]) feed.receive(frame);
  assert.deepEqual(held(feed), [5, 8, 9]);
});

test("a gap that a replay does not fill is accepted", () => {
  const feed = new ChatFeed();
  const verdicts = [event(0, 1), event(2, 3), event(2, 3)].map((frame) => feed.receive(frame));
  assert.deepEqual(verdicts, [undefined, "gap", undefined]);
  assert.deepEqual(held(feed), [1, 3]);
});

test("a restored database replaces the history", () => {
  const feed = new ChatFeed();
  feed.receive(event(0, 50));
  feed.receive(event(0, 2, "restored"));
  assert.deepEqual(held(feed), [2]);
});

const user = { id: "u", name: "Ann" };
const message = (id: string) => ({ kind: "message", id, user, text: id, at: 0 }) as const;
const kinds = (feed: ChatFeed) => shown(feed).map(({ data }) => data.kind);

test("a deletion removes a held message, and one whose page was still on its way", () => {
  const feed = new ChatFeed();
  feed.receive({ ...event(1, 2), data: message("held") });
  feed.receive({ ...event(2, 3), data: { kind: "deletion", message: "held", at: 0 } });
  feed.receive({ ...event(3, 4), data: { kind: "deletion", message: "paged", at: 0 } });
  feed.flush();
  assert.equal(feed.more.value, true);
  for (const _ of [1, 2]) {
    feed.prepend({ items: [{ seq: 1, data: message("paged") }], more: false }, 2);
  }
  assert.deepEqual(kinds(feed), ["deleted", "deleted", "deletion", "deletion"]);
  assert.equal(feed.more.value, false);
});

test("a flood of notes pushes out no message", () => {
  const feed = new ChatFeed();
  feed.receive({ ...event(0, 1), data: message("first") });
  const data = { kind: "playback", id: "n", user, action: "seek", position: 1, at: 0 } as const;
  for (let seq = 2; seq < 900; seq++) feed.receive({ ...event(seq - 1, seq), data });
  assert.equal(kinds(feed)[0], "message");
  assert.equal(held(feed).length, 500);
});

function flood(feed: ChatFeed, from: number, to: number): void {
  for (let seq = from; seq <= to; seq++) {
    feed.receive({ ...event(seq - 1, seq), data: message(`m${seq}`) });
  }
}

const ends = (feed: ChatFeed) => [held(feed)[0], held(feed).at(-1)];

test("a burst is heard one by one and shown at once", async () => {
  const feed = new ChatFeed();
  const [heard, drawn]: [number[], number[]] = [[], []];
  feed.listen(({ seq }) => heard.push(seq));
  const done = new Promise((resolve) => {
    feed.entries.subscribe(({ length }) => length && resolve(drawn.push(length)));
  });
  flood(feed, 1, 700);
  await done;
  assert.deepEqual([heard.length, drawn, ends(feed)], [700, [500], [201, 700]]);
  assert.equal(feed.more.value, true);
});

test("a flood pushes out nothing while someone reads back, but deletions still apply", () => {
  const feed = new ChatFeed();
  flood(feed, 1, 490);
  const release = feed.hold();
  flood(feed, 491, 600);
  assert.deepEqual(ends(feed), [1, 500]);
  for (const [seq, id] of [
    [601, "m1"],
    [602, "m600"],
  ] as const) {
    feed.receive({ ...event(seq - 1, seq), data: { kind: "deletion", message: id, at: 0 } });
  }
  assert.deepEqual([kinds(feed)[0], feed.find(600)?.kind], ["deleted", "deleted"]);
  release();
  assert.deepEqual(ends(feed), [103, 602]);
});

test("what was read back is dropped rather than shown with a hole after it", () => {
  const feed = new ChatFeed();
  flood(feed, 2, 10);
  feed.flush();
  feed.prepend({ items: [{ seq: 1, data: message("m1") }], more: false }, 2);
  const release = feed.hold();
  flood(feed, 11, 3000);
  feed.flush();
  release();
  assert.deepEqual(
    held(feed),
    Array.from({ length: 500 }, (_, place) => 2501 + place),
  );
  assert.equal(feed.more.value, true);
});

test("a flood is noticed, but not in a replay, and it ends", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const feed = new ChatFeed();
  const flooding = [0, 100, 200, 300].map((from) => {
    flood(feed, from + 1, from + 100);
    feed.flush();
    return feed.flooding.value;
  });
  assert.deepEqual(flooding, [false, false, false, true]);
  context.mock.timers.tick(2_000);
  assert.equal(feed.flooding.value, false);
});
