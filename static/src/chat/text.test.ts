import assert from "node:assert/strict";
import { test } from "node:test";
import { matching, mentionsIn, searchAt } from "./mentions.ts";
import { toggleSpoiler, withoutSpoilers } from "./spoilers.ts";
import { isAbout, timesIn } from "./times.ts";

test("a spoiler is whatever lies between two pairs of bars", () => {
  const cases = {
    "he ||dies|| and ||she\nlives||": "he [spoiler] and [spoiler]",
    "||https://a.example/x||": "[spoiler]",
    "|||a|||": "[spoiler]",
    "||הוא מת||!": "[spoiler]!",
    "a || b": "a || b",
    "||||": "||||",
  };
  for (const [text, shown] of Object.entries(cases)) assert.equal(withoutSpoilers(text), shown);
});

test("the button marks the selection or everything, and a second press undoes it", () => {
  const toggled = (text: string, start: number, end = start) => toggleSpoiler({ text, start, end });
  assert.deepEqual(toggled("he dies", 3, 7), { text: "he ||dies||", start: 11, end: 11 });
  assert.deepEqual(toggled("", 0), { text: "||||", start: 2, end: 2 });
  assert.equal(toggled("he dies", 2).text, "||he dies||");
  assert.equal(toggled("||he dies||", 11).text, "he dies");
  assert.equal(toggled("||||", 2).text, "");
  for (const text of ["a || b", "||a|| b ||c||", "|a|"]) {
    assert.equal(withoutSpoilers(toggled(text, 0).text), "[spoiler]");
  }
});

test("times are found, and what only looks like one is not", () => {
  const cases: Record<string, number[]> = {
    "12:34, (1:02:03) and 0:05.": [754, 3723, 5],
    "at:100:00 1:00-2:00": [6000, 60, 120],
    "在12:34看 ב־0:10 0:20 amazing": [754, 10, 20],
    "1:60 1:2 1:234 1:02:60 1:02:03:04 1234:56 a1:23 1:23b": [],
    "8:30pm 8:30 PM 8:30 a.m. a.example/1:23 t=1:23 10.0.0.1:22 1:23.5": [],
  };
  for (const [text, times] of Object.entries(cases)) {
    const pieces = timesIn(text);
    assert.equal(pieces.map((piece) => piece.text).join(""), text);
    assert.deepEqual(
      pieces.flatMap(({ seconds }) => seconds ?? []),
      times,
      text,
    );
  }
});

test("a time is about the item that its message names, or else the one of its day", () => {
  const user = { id: "u", name: "Ann" };
  const message = { kind: "message", id: "m", user, text: "1:00", at: 100 } as const;
  assert.equal(isAbout({ ...message, media: "a" }, "a", 200), true);
  assert.equal(isAbout({ ...message, media: "a" }, "b", 0), false);
  assert.equal(isAbout(message, "a", 50), true);
  assert.equal(isAbout(message, "a", 200), false);
});

const people = ["Ann", "Ann Lee", "Joanna", "דן", "李"].map((name) => ({ id: name, name }));

test("a mention is a whole name after an @, and the longest that fits", () => {
  const cases: Record<string, string[]> = {
    "@ann, @Ann Lee and @Ann Leeds": ["Ann", "Ann Lee", "Ann"],
    "שלום @דן! 你好@李看": ["דן", "李"],
    "@Anna @דני me@Ann.example a.example/@Ann @ Ann": [],
  };
  for (const [text, ids] of Object.entries(cases)) {
    const pieces = mentionsIn(text, people);
    assert.equal(pieces.map((piece) => piece.text).join(""), text);
    assert.deepEqual(
      pieces.flatMap(({ person }) => person?.id ?? []),
      ids,
    );
  }
});

test("the search is what follows the last @ before the caret", () => {
  const atEnd = (text: string) => searchAt(text, text.length);
  assert.deepEqual(["@", "hi @Ann L", "@a @b"].map(atEnd), ["", "Ann L", "b"]);
  assert.equal(searchAt("@Ann later", 3), "An");
  for (const text of ["me@a", "@ 5", "@a\n", `@${"a".repeat(40)}`]) {
    assert.equal(atEnd(text), undefined);
  }
  const found = matching([...people, ...people].reverse(), "aN");
  assert.deepEqual(
    found.map(({ id }) => id),
    ["Ann Lee", "Ann", "Joanna"],
  );
});
