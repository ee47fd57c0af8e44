import assert from "node:assert/strict";
import { test } from "node:test";
import { ElementSource } from "./element.ts";
import type { SourceContext } from "./source.ts";

function sourceOver(fields: object) {
  const seekable = { length: 1, end: () => 120 };
  const values = { duration: 120, seekable, ...fields };
  const video = Object.assign(new EventTarget(), values) as unknown as HTMLVideoElement;
  return { video, source: new ElementSource({ video } as SourceContext) };
}

test("an element that is still seeking is never sent to the same spot again", () => {
  const { video, source } = sourceOver({ seeking: true });
  const asked = [35, 40, 35, 0, 120, 0, 120, 35];
  const sent = asked.map((position) => {
    source.seek(position);
    assert.ok(Math.abs(video.currentTime - position) < 0.001);
    assert.ok(video.currentTime >= 0 && video.currentTime <= 120);
    return video.currentTime;
  });
  assert.equal(new Set(sent).size, asked.length);
});

test("the pitch is kept up to twice the speed, whatever the nudge", () => {
  const { video, source } = sourceOver({});
  source.setRate(2.2, 2);
  assert.equal(video.preservesPitch, true);
  source.setRate(2.7, 3);
  assert.equal(video.preservesPitch, false);
});
