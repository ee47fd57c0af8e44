import assert from "node:assert/strict";
import { test } from "node:test";
import { type Found, findMissingParts } from "./missing.ts";

const CASES: [name: string, lacks: Partial<Found>, missingParts: string[]][] = [
  ["film.mkv", {}, []],
  ["film.mkv", { sound: false }, ["sound"]],
  ["download?id=1", { picture: false }, ["picture"]],
  ["song.MP3?key=1", { picture: false }, []],
  ["radio", { picture: false, length: false }, []],
  ["camera", { length: false }, ["length"]],
  ["recording.webm", { sound: false, length: false }, ["sound", "length"]],
];

test("a missing part is reported unless the kind of link explains it", () => {
  for (const [name, lacks, missingParts] of CASES) {
    const found = { picture: true, sound: true, length: true, ...lacks };
    assert.deepEqual(findMissingParts(`https://example.org/${name}`, found), missingParts, name);
  }
});
