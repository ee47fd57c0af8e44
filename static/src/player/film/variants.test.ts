import assert from "node:assert/strict";
import { test } from "node:test";
import type { AudioTrack, FilmInfo } from "../../net/protocol.ts";
import { findVariant, playableVariants, smallerVariant, type Variant } from "./variants.ts";

const [first, second] = [{ stream: 1 }, { stream: 2 }] as [AudioTrack, AudioTrack];
const rendition = (id: string, height: number, megabits: number) => ({
  id,
  codec: id === "copy" ? "hvc1" : "avc1",
  width: (height * 16) / 9,
  height,
  bit_rate: megabits * 1e6,
  transcoded: id !== "copy",
  hdr: false,
});
const film: FilmInfo = {
  edition: "e",
  duration: 100,
  size: 75e6,
  original: { url: "file", type: "video/mp4" },
  hls: "master",
  video: { codec: "hevc", width: 1920, height: 1080, hdr: false },
  renditions: [
    rendition("copy", 1080, 6),
    rendition("h1080", 1080, 8),
    rendition("h720", 720, 4),
    rendition("h360", 360, 1),
  ],
  audio: [first, second],
  chapters: [],
};
const everything = { playsFile: () => true, playsCodec: () => true };
const variants = playableVariants(film, first, everything);
const [file] = variants as [Variant];

test("the file comes first, then its picture copied, then transcoded, as far as the browser can", () => {
  assert.deepEqual(
    variants.map((variant) => variant.id),
    ["file", "copy", "h1080", "h720", "h360"],
  );
  const plain = { playsFile: () => false, playsCodec: (codec: string) => codec === "avc1" };
  assert.equal(
    playableVariants(film, first, plain)[0]?.url,
    "master?video=h1080&edition=e&audio=1",
  );
});

test("the file is not used for a sound that the browser might not pick", () => {
  assert.equal(playableVariants(film, second, everything)[0]?.id, "copy");
  const secondIsDefault = { ...film, audio: [second, first] };
  assert.equal(playableVariants(secondIsDefault, second, everything)[0]?.id, "copy");
  assert.equal(playableVariants(secondIsDefault, first, everything)[0]?.id, "copy");
});

test("a remembered size transcodes only a film that is at least as large", () => {
  const found = (["auto", "original", 2160, 1080, 480, 144] as const).map(
    (wanted) => findVariant(variants, wanted)?.id,
  );
  assert.deepEqual(found, ["file", "file", "file", "h1080", "h360", "h360"]);
});

test("a stalling variant gives way to one that is lighter, and that fits the link", () => {
  assert.equal(smallerVariant(variants, file)?.id, "h720");
  assert.equal(smallerVariant(variants, file, 5e6)?.id, "h360");
  assert.equal(smallerVariant(variants, file, 1)?.id, "h360");
  assert.equal(smallerVariant(variants, variants.at(-1) as Variant), undefined);
});
