import assert from "node:assert/strict";
import { test } from "node:test";
import { diagnose } from "./diagnose.ts";

// The browser tests cover the other causes; they have no https page.
test("a blocked http video is mixed content on an https page, and only there", async (context) => {
  context.mock.method(globalThis, "fetch", () => Promise.reject(new TypeError("blocked")));
  const cause = (protocol: string, url: string) => {
    Object.assign(globalThis, { location: { protocol } });
    return diagnose(url, "cors", "codec");
  };
  assert.equal(await cause("https:", "http://example.org/a.mp4"), "mixed-content");
  assert.equal(await cause("https:", "https://example.org/a.mp4"), "unreachable");
  assert.equal(await cause("http:", "http://example.org/a.mp4"), "unreachable");
});
