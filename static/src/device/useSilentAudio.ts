// Chromium gives the lock screen to the outermost frame that plays sound. Over YouTube, that is
// this page only if it plays something too.
import { useEffect } from "preact/hooks";

const SAMPLE_RATE = 8_000;
/** Anything under five seconds gets no controls. */
const SAMPLES = 10 * SAMPLE_RATE;

/** A WAV file: one channel of 16 bits. */
function silence(): Blob {
  const bytes = 2 * SAMPLES;
  const words = (...values: number[]) => new Uint32Array(values);
  const halves = (...values: number[]) => new Uint16Array(values);
  const format = [words(16), halves(1, 1), words(SAMPLE_RATE, 2 * SAMPLE_RATE), halves(2, 16)];
  const data = ["data", words(bytes), new Uint8Array(bytes)];
  return new Blob(["RIFF", words(36 + bytes), "WAVEfmt ", ...format, ...data], {
    type: "audio/wav",
  });
}

let audio: HTMLAudioElement | undefined;

/** `interrupted` is called when the system pauses it, as for a call. */
export function useSilentAudio(wanted: boolean, playing: boolean, interrupted: () => void): void {
  // On iOS a second sound would stop the first.
  const needed = wanted && !navigator.vendor.startsWith("Apple");
  useEffect(() => {
    if (!needed) return;
    const address = URL.createObjectURL(silence());
    audio = Object.assign(new Audio(address), { loop: true });
    return () => {
      audio?.removeAttribute("src");
      audio?.load();
      audio = undefined;
      URL.revokeObjectURL(address);
    };
  }, [needed]);
  useEffect(() => {
    if (!audio) return;
    audio.onpause = playing ? () => audio?.paused && interrupted() : null;
    if (playing) audio.play().catch(() => {});
    else audio.pause();
  }, [needed, playing]);
}
