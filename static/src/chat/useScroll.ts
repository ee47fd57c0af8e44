import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_END_PX = 48;
const MARKED_MS = 2_000;

/** Keeps a log at its end, or, once the reader has scrolled up, keeps their message in place. */
export function useScroll(content: unknown, visible: boolean) {
  const log = useRef<HTMLDivElement>(null);
  const following = useSignal(true);
  const anchor = useRef<{ message: HTMLElement; top: number } | undefined>(undefined);
  const lastTop = useRef(0);

  const markPlace = () => {
    const top = log.current?.scrollTop ?? 0;
    const messages = [...(log.current?.querySelectorAll<HTMLElement>(".message") ?? [])];
    const message = messages.find(({ offsetTop }) => offsetTop >= top);
    anchor.current = message && { message, top: bottomOf(message) };
  };
  const settle = () => {
    const element = log.current;
    if (!element?.clientHeight) return;
    if (following.peek()) element.scrollTop = element.scrollHeight;
    else if (anchor.current?.message.isConnected) {
      element.scrollTop += bottomOf(anchor.current.message) - anchor.current.top;
    }
    lastTop.current = element.scrollTop;
    if (!following.peek()) markPlace();
  };
  const onScroll = () => {
    if (!log.current) return;
    const { scrollHeight, scrollTop, clientHeight } = log.current;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) following.value = true;
    else if (scrollTop < lastTop.current) following.value = false;
    lastTop.current = scrollTop;
    if (!following.peek()) markPlace();
  };
  const follow = () => {
    following.value = true;
    settle();
  };

  /** Brings a message to the middle, and marks it for a moment. */
  const show = (message: HTMLElement) => {
    const element = log.current;
    if (!element) return;
    element.scrollTop =
      message.offsetTop - Math.max(0, element.clientHeight - message.offsetHeight) / 2;
    onScroll();
    message.focus({ preventScroll: true });
    const mark = getComputedStyle(element).getPropertyValue("--accent");
    message.animate([{ boxShadow: `inset 0 0 0 2px ${mark}`, offset: 0 }], MARKED_MS);
  };

  useLayoutEffect(settle, [content, visible, following.value]);
  // A phone's keyboard, or a turn of the screen, changes the height without any new content.
  useLayoutEffect(() => {
    const observer = new ResizeObserver(settle);
    if (log.current) observer.observe(log.current);
    return () => observer.disconnect();
  }, []);
  return { log, following: following.value, onScroll, follow, show };
}

/** The bottom and not the top, since a message may lose its heading when earlier ones arrive. */
function bottomOf({ offsetTop, offsetHeight }: HTMLElement): number {
  return offsetTop + offsetHeight;
}
