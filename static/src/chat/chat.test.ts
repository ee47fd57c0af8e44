import assert from "node:assert/strict";
import { test } from "node:test";
import type { ChatEntry } from "../net/protocol.ts";
import { piecesOf } from "./links.ts";
import { rowsOf, withArrivals } from "./timeline.ts";

test("only plain web addresses become links, and no text is lost", () => {
  const cases: Record<string, string[]> = {
    "see https://a.example/x?y=1&z=2.": ["https://a.example/x?y=1&z=2"],
    "(http://a.example) https://b.example/Up_(film)": [
      "http://a.example/",
      "https://b.example/Up_(film)",
    ],
    "هل رأيت https://a.example/x؟ https://b.example/،": [
      "https://a.example/x",
      "https://b.example/",
    ],
    "https://a.example/x？好 https://b.example/；好": ["https://a.example/x", "https://b.example/"],
    "https://a.example/। https://b.example/։ https://c.example/…": [
      "https://a.example/",
      "https://b.example/",
      "https://c.example/",
    ],
    "„https://a.example/“ «https://b.example/»x": ["https://a.example/", "https://b.example/"],
    "(https://a.example/Up_(film)), {https://b.example/}": [
      "https://a.example/Up_(film)",
      "https://b.example/",
    ],
    "[https://a.example/](https://b.example/?x[]=1)": [
      "https://a.example/",
      "https://b.example/?x[]=1",
    ],
    "https://a.example/x(see it) http://[::1]:80/a]": ["https://a.example/x", "http://[::1]/a"],
    "https://a.example/L’é,1’": ["https://a.example/L%E2%80%99%C3%A9,1"],
    "看https://a.example/。好": ["https://a.example/"],
    'https://a.example/"onclick="x': ["https://a.example/"],
    "https://a.example/\u202egpj.exe": ["https://a.example/"],
    "javascript:alert(1) data:text/html,x https://... https://bank.example@b.example": [],
  };
  for (const [text, links] of Object.entries(cases)) {
    const pieces = piecesOf(text);
    assert.equal(pieces.map((piece) => piece.text).join(""), text);
    assert.deepEqual(
      pieces.flatMap((piece) => piece.href ?? []),
      links,
    );
  }
});

test("notes and deleted messages are grouped, and a heading returns after them", () => {
  const user = { id: "u", name: "Ann" };
  const said = { kind: "message", id: "m", user, text: "hi", at: 0 } as const;
  const seek = { kind: "playback", id: "n", user, action: "seek", position: 5, at: 0 } as const;
  const gone = { kind: "deleted", id: "m", at: 0 } as const;
  const deletion = { kind: "deletion", message: "m", at: 0 } as const;
  const events: ChatEntry["data"][] = [said, said, seek, deletion, seek, said, gone, gone];
  assert.deepEqual(rowsOf(events.map((data, seq) => ({ seq, data }))), [
    { seq: 0, kind: "message", message: said, continues: false },
    { seq: 1, kind: "message", message: said, continues: true },
    { seq: 2, kind: "notes", notes: [seek, seek] },
    { seq: 5, kind: "message", message: said, continues: false },
    { seq: 6, kind: "deleted", count: 2 },
  ]);
});

test("arrivals share a row, split no run of notes, and bring the heading back", () => {
  const user = { id: "u", name: "Ann" };
  const said = { kind: "message", id: "m", user, text: "hi", at: 0 } as const;
  const seek = { kind: "playback", id: "n", user, action: "seek", position: 5, at: 0 } as const;
  const rows = rowsOf([said, said, seek, seek].map((data, seq) => ({ seq, data })));
  const arrivals = [0, 0, 2, 3].map((after) => ({ user: "v", after, at: 0 }));
  assert.deepEqual(withArrivals(rows, arrivals), [
    { seq: 0, kind: "message", message: said, continues: false },
    { seq: 0.5, kind: "arrivals", arrivals: arrivals.slice(0, 2) },
    { seq: 1, kind: "message", message: said, continues: false },
    { seq: 2, kind: "notes", notes: [seek, seek] },
    { seq: 2.5, kind: "arrivals", arrivals: arrivals.slice(2) },
  ]);
});
