import assert from "node:assert/strict";
import { test } from "node:test";
import { cuesAt, parseCues, runsOf } from "./cues.ts";

const cues = parseCues(`WEBVTT

00:00:01.000 --> 00:00:03.000 line:0
<i>a</i> &amp;lt; &lt;b&gt;

01:00:02.500 --> 01:00:04.000 line:90%
two
lines
`);

test("cues have their times, place and text", () => {
  assert.deepEqual(cues[1], { start: 3602.5, end: 3604, top: false, text: "two\nlines" });
  assert.equal(cues[0]?.top, true);
  assert.deepEqual(cues.slice(0, 1).flatMap(runsOf), [
    { text: "a", styles: ["i"] },
    { text: " &lt; <b>", styles: [] },
  ]);
});

test("a positive offset shows a cue later", () => {
  const shown = (offset: number) => [0, 1, 2, 3, 4].filter((at) => cuesAt(cues, at, offset).length);
  assert.deepEqual([0, 2, -1].map(shown), [
    [1, 2],
    [3, 4],
    [0, 1],
  ]);
});
