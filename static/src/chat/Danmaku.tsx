// Messages that scroll across the picture, for a viewer who turns them on.

import { useSignalEffect } from "@preact/signals";
import { MessagesSquare } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import type { ChatMessage } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { beginsRightToLeft } from "../subtitles/cues.ts";
import { hueOf } from "../ui/Avatar.tsx";
import { IconButton } from "../ui/Button.tsx";
import { firstCharacters } from "../ui/characters.ts";
import { remembered } from "../ui/remembered.ts";
import { ChatFeed, useChatFeed } from "./feed.ts";
import { Lanes } from "./lanes.ts";
import { withoutSpoilers } from "./spoilers.ts";
import { useNewMessages } from "./useNewMessages.ts";

/** The time for one point to cross the picture. */
const CROSSING_MS = 7_000;
/** For a viewer who wants less motion, a message stands still for this long. */
const STILL_MS = 5_000;
/** What was missed while disconnected is no longer about the picture. */
const STALE_MS = 10_000;
const MAX_SHOWN = 40;
const MAX_CHARACTERS = 200;

export const danmaku = remembered("danmaku", false);

export function DanmakuSwitch() {
  if (!useRoom().can("chat.read")) return null;
  return (
    <IconButton
      class="chat-switch"
      label={t("Show chat across the picture")}
      icon={MessagesSquare}
      aria-pressed={danmaku.value}
      onClick={() => (danmaku.value = !danmaku.value)}
    />
  );
}

export function Danmaku() {
  const room = useRoom();
  const showing = danmaku.value && room.can("chat.read") && room.observe("playback").value?.item;
  return showing ? <Layer key={room.events("chat", ChatFeed).resets.value} /> : null;
}

/** It makes its own elements: a message's width must be known at once, to keep the next one off it. */
function Layer() {
  const { clock } = useRoom();
  const feed = useChatFeed();
  const layer = useRef<HTMLDivElement>(null);
  const stage = useRef({ lanes: new Lanes(0), width: 0, line: 0 });
  useLayoutEffect(() => {
    const element = layer.current;
    if (!element) return;
    const observer = new ResizeObserver(() => {
      const line = Number.parseFloat(getComputedStyle(element).lineHeight);
      const lanes = new Lanes(Math.floor(element.clientHeight / line));
      stage.current = { lanes, width: element.clientWidth, line };
      element.replaceChildren();
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  useNewMessages((message) => {
    const element = layer.current;
    if (!element || element.childElementCount >= MAX_SHOWN) return;
    if (document.hidden || clock.now() - message.at > STALE_MS) return;
    const { lanes, width, line } = stage.current;
    const text = firstCharacters(withoutSpoilers(message.text), MAX_CHARACTERS);
    const writing = beginsRightToLeft(text) ? "rtl" : "ltr";
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const direction = still ? "still" : writing;
    const now = performance.now();
    const lane = lanes.free(direction, now);
    if (lane === undefined) return;

    const shown = element.appendChild(draw(message, text, writing));
    shown.style.top = `${lane * line}px`;
    const own = shown.offsetWidth;
    const msPerPixel = CROSSING_MS / width;
    const duration = still ? STILL_MS : (width + own) * msPerPixel;
    // Its first word enters first.
    const path = { ltr: [width, -own], rtl: [-own, width], still: [0, 0].fill((width - own) / 2) };
    const animation = shown.animate({ translate: path[direction].map((x) => `${x}px`) }, duration);
    // Left to itself it would start at the next frame, and a late one would narrow the gap.
    animation.startTime = now;
    animation.onfinish = () => shown.remove();
    const enteredAt = now + (own + line) * msPerPixel;
    lanes.take(lane, { direction, enteredAt, goneAt: now + duration });
  });
  useSignalEffect(() => {
    const deleted = feed.deleted.value;
    for (const shown of layer.current?.querySelectorAll("p") ?? []) {
      if (deleted.has(shown.dataset.id ?? "")) shown.remove();
    }
  });
  // The chat itself is there for screen readers.
  return <div ref={layer} class="danmaku" aria-hidden="true" />;
}

function draw({ id, user }: ChatMessage, text: string, dir: string): HTMLElement {
  const isolated = (textContent: string) =>
    Object.assign(document.createElement("bdi"), { textContent });
  const name = Object.assign(isolated(user.name), { className: "passing-name" });
  const line = Object.assign(document.createElement("p"), { dir });
  line.dataset.id = id;
  line.style.setProperty("--hue", String(hueOf(user)));
  line.append(name, " ", isolated(text));
  return line;
}
