import assert from "node:assert/strict";
import { test } from "node:test";
import { isComposing, keyOf } from "./keyboard.ts";

test("a shortcut's letter is found with Caps Lock and in any script", () => {
  for (const key of ["k", "K", "ن", "л"]) assert.equal(keyOf({ key, code: "KeyK" }), "k");
});

test("a Latin layout's own letters and signs keep their meaning", () => {
  assert.equal(keyOf({ key: "k", code: "KeyV" }), "k");
  assert.equal(keyOf({ key: ",", code: "KeyM" }), ",");
  assert.equal(keyOf({ key: "ArrowLeft", code: "ArrowLeft" }), "ArrowLeft");
});

test("the Enter that accepts an input method's word is known in Safari too", () => {
  assert.ok(isComposing({ isComposing: true, keyCode: 13 }));
  assert.ok(isComposing({ isComposing: false, keyCode: 229 }));
  assert.ok(!isComposing({ isComposing: false, keyCode: 13 }));
});
