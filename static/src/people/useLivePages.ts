import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { usePages } from "../ui/useRequest.ts";

const PAUSE_PER_PAGE_MS = 500;

/**
 * Like `usePages`, but read again whenever one of `reloadOn` changes. In a crowded room that is
 * all the time, so there is a pause between readings, which grows with the list.
 */
export function useLivePages<Item, Cursor>(
  loadPage: (cursor?: Cursor) => Promise<{ items: Item[]; next: Cursor | null }>,
  reloadOn: unknown[],
  inputs: unknown[] = [],
  firstPages = 1,
) {
  const wanted = useSignal(firstPages);
  const readings = useSignal(0);
  const state = useRef({ stale: false, started: false, requests: 0 }).current;
  const counted = (cursor?: Cursor) => {
    state.requests++;
    return loadPage(cursor).finally(() => state.requests--);
  };
  const pages = usePages(counted, [...inputs, readings.value], wanted.value);
  useEffect(() => {
    [state.stale, state.started] = [state.started, true];
  }, reloadOn);
  useEffect(() => {
    const timer = setInterval(() => {
      // A new reading cancels the one in progress.
      if (!state.stale || state.requests) return;
      state.stale = false;
      readings.value++;
    }, PAUSE_PER_PAGE_MS * wanted.value);
    return () => clearInterval(timer);
  }, [wanted.value]);
  const more = () => {
    wanted.value++;
    return pages.more?.();
  };
  return { ...pages, more: pages.more && more };
}
