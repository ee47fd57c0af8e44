import assert from "node:assert/strict";
import { test } from "node:test";
import { scaleDialogue } from "./scaling.ts";

const HEAD = [
  "Format: Name, Fontname, Fontsize",
  "Style: Default,Arial,20",
  "Style: Song,Arial,30",
  "Format: Layer, Style, Text",
  "",
].join("\r\n");

function doubled(style: string, text: string): string {
  const start = `${HEAD}Dialogue: 0,${style},`;
  const scaled = scaleDialogue(`${start}${text}\r\n`, 2);
  assert.ok(scaled.startsWith(start) && scaled.endsWith("\r\n"));
  return scaled.slice(start.length, -2);
}

test("dialogue grows, whichever way it gets its size", () => {
  assert.equal(doubled("Song", "La, la"), "{\\fs60}La, la");
  assert.equal(doubled("Unknown", "a \\fs9"), "{\\fs40}a \\fs9");
  assert.equal(
    doubled("*Default", "{\\fs8\\fscx90}a{\\r}b{\\rSong\\i1}c"),
    "{\\fs40}{\\fs16\\fscx90}a{\\r\\fs40}b{\\rSong\\fs60\\i1}c",
  );
});

test("signs and drawings keep their size", () => {
  for (const text of ["{\\pos(1,2)\\fs9}Exit", "{\\move(1,2,3,4)}Bus", "{\\p1}m 0 0 l 9 9"]) {
    assert.equal(doubled("Default", text), text);
  }
});
