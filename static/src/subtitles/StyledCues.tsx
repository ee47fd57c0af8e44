import { effect, type ReadonlySignal, type Signal, signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { resolve } from "../net/http.ts";
import { toast } from "../ui/Toasts.tsx";
import type { AssRenderer } from "./AssRenderer.ts";
import { type Cue, shareWith } from "./cues.ts";
import { size } from "./preferences.ts";
import { scaleDialogue } from "./scaling.ts";

/** The fallback font has none of these letters. The browser's own fonts, for plain cues, do. */
const NOT_IN_FALLBACK_FONT =
  /(?![\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Common}])\p{Letter}/u;

/** Whether the chosen track can be drawn as it was styled, for the menu. */
export const stylable = signal(false);

export function hasFontsFor(cues: readonly Cue[], script: string, attached: string[]): boolean {
  const ownFonts = attached.length > 0 || /^fontname:/m.test(script);
  return ownFonts || shareWith(cues, NOT_IN_FALLBACK_FONT) < 0.1;
}

interface Props {
  video: HTMLVideoElement;
  script: ReadonlySignal<string | undefined>;
  fonts: string[];
  /** The viewer's position on the track. */
  time: ReadonlySignal<number>;
  /** How far the track is behind the video element's own time. */
  lag: ReadonlySignal<number>;
  /** Set while it draws. Until then, and if it fails, plain cues stand in. */
  drawing: Signal<boolean>;
}

export function StyledCues(props: Props) {
  const holder = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // A canvas can be given to a worker only once.
    const canvas = document.createElement("canvas");
    holder.current?.append(canvas);
    const ended = new AbortController();
    const fail = () => {
      if (!ended.signal.aborted)
        toast(t("Styled subtitles cannot be drawn here, so they are plain."));
      ended.abort();
    };
    ended.signal.addEventListener("abort", () => {
      canvas.remove();
      props.drawing.value = false;
    });
    run(canvas, props, ended.signal, fail).catch(fail);
    return () => ended.abort();
  }, [props.video, props.fonts.join()]);
  return <div ref={holder} class="styled-cues" />;
}

async function run(canvas: HTMLCanvasElement, props: Props, ended: AbortSignal, fail: () => void) {
  const { AssRenderer } = await import("./AssRenderer.ts");
  if (ended.aborted) return;
  const fonts = props.fonts.map((font) => resolve(font).href);
  const renderer = new AssRenderer(canvas, fonts);
  ended.addEventListener("abort", () => renderer.stop());
  await renderer.started();
  if (ended.aborted) return;
  ended.addEventListener("abort", follow(renderer, props, fail));
  props.drawing.value = true;
}

/** Draws for each frame that is shown, so that a sign moves with what it is written on. */
function follow(renderer: AssRenderer, { video, script, time, lag }: Props, fail: () => void) {
  const draw = (seconds: number, repaint = false) => {
    renderer.draw(seconds, video, repaint).catch(fail);
  };
  const knowsFrames = typeof video.requestVideoFrameCallback === "function";
  let request = 0;
  const awaitFrame = () => {
    request = video.requestVideoFrameCallback((_, { mediaTime }) => {
      draw(video.paused ? time.peek() : mediaTime - lag.peek());
      awaitFrame();
    });
  };
  if (knowsFrames) awaitFrame();
  const stops = [
    effect(() => {
      const scaled = scaleDialogue(script.value ?? "", size.value);
      renderer.setScript(scaled).then(() => draw(time.peek(), true), fail);
    }),
    effect(() => {
      const seconds = time.value;
      if (video.paused || !knowsFrames) draw(seconds);
    }),
  ];
  return () => {
    if (knowsFrames) video.cancelVideoFrameCallback(request);
    for (const stop of stops) stop();
  };
}
