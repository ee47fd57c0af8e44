import assert from "node:assert/strict";
import { test } from "node:test";
import { labelOf, sortFiles } from "./files.ts";

function sorted(...names: string[]) {
  const { films, subtitles, others } = sortFiles(names.map((name) => new File([], name)));
  return {
    films: films.map(({ file, subtitles }) => [file.name, ...subtitles.map(({ name }) => name)]),
    left: [...subtitles, ...others].map(({ name }) => name),
  };
}

test("films come in natural order, each with the subtitles that bear its name", () => {
  const names = ["Ep 10.mkv", "ep 1.fr.forced.srt", "Ep 2.mkv", "Ep 10.en.SRT", "Ep 1.mkv"];
  assert.deepEqual(sorted(...names, "Ep 2.ass", "Ep 3.srt", "poster.jpg", "._Ep 1.mkv"), {
    films: [
      ["Ep 1.mkv", "ep 1.fr.forced.srt"],
      ["Ep 2.mkv", "Ep 2.ass"],
      ["Ep 10.mkv", "Ep 10.en.SRT"],
    ],
    left: ["Ep 3.srt", "._Ep 1.mkv", "poster.jpg"],
  });
});

test("picture subtitles are left out", () => {
  assert.deepEqual(sorted("A.mkv", "A.idx", "A.sub", "A.cs.sub"), {
    films: [["A.mkv", "A.cs.sub"]],
    left: ["A.idx", "A.sub"],
  });
});

test("the longest name wins, however its accents are stored", () => {
  assert.deepEqual(sorted("Amélie.mkv", "Amélie 2.mkv", "Ame\u0301lie 2.pt-BR.srt").films, [
    ["Amélie.mkv"],
    ["Amélie 2.mkv", "Ame\u0301lie 2.pt-BR.srt"],
  ]);
});

test("subtitles from elsewhere go with the only film, or with the same episode", () => {
  assert.deepEqual(sorted("Film.mkv", "2_English.srt").films, [["Film.mkv", "2_English.srt"]]);
  assert.deepEqual(sorted("A.S01E01.mkv", "A.S01E02.1920x1080.mkv", "A - 1x02.srt").films, [
    ["A.S01E01.mkv"],
    ["A.S01E02.1920x1080.mkv", "A - 1x02.srt"],
  ]);
});

test("a long name gives its track a label that keeps the language and whole characters", () => {
  assert.equal(labelOf(new File([], `${"🍿".repeat(120)}.en.srt`)), `${"🍿".repeat(97)}.en`);
});
