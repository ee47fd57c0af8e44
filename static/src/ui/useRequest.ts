// Hooks that run requests for a component, and keep their progress and failure for display.
import { useSignal } from "@preact/signals";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { messageOf } from "../net/errors.ts";

/** Runs a form's action, one at a time, and keeps its failure for <FormError>. */
export function useSubmit(action: () => Promise<unknown>) {
  const busy = useSignal(false);
  const error = useSignal<string | undefined>(undefined);

  async function onSubmit(event?: Event): Promise<void> {
    event?.preventDefault();
    if (busy.value) return;
    busy.value = true;
    error.value = undefined;
    try {
      await action();
    } catch (failure) {
      error.value = messageOf(failure);
    } finally {
      busy.value = false;
    }
  }

  return { onSubmit, busy: busy.value, error: error.value };
}

export function useUnmountSignal(): AbortSignal {
  const mounted = useMemo(() => new AbortController(), []);
  useEffect(() => () => mounted.abort(), []);
  return mounted.signal;
}

/** Calls `load` when `inputs` change. While `loading`, the outcome is that of earlier inputs. */
export function useFetched<Reply>(load: () => Promise<Reply>, inputs: unknown[] = []) {
  const outcome = useSignal<{ request?: object; reply?: Reply; error?: string }>({});
  const request = useMemo(() => new AbortController(), inputs);
  useEffect(() => {
    const show = (latest: typeof outcome.value) => {
      if (!request.signal.aborted) outcome.value = { ...latest, request };
    };
    load().then(
      (reply) => show({ reply }),
      (failure) => show({ error: messageOf(failure) }),
    );
    return () => request.abort();
  }, [request]);
  return { ...outcome.value, loading: outcome.value.request !== request };
}

interface Page<Item, Cursor> {
  items: Item[];
  next: Cursor | null;
}

/**
 * A list that the server gives a page at a time. `items` is undefined until it arrives. When
 * `inputs` change, the pages that are showing are read again.
 */
export function usePages<Item, Cursor>(
  loadPage: (cursor?: Cursor) => Promise<Page<Item, Cursor>>,
  inputs: unknown[] = [],
  minPages = 1,
) {
  const pages = useSignal<Page<Item, Cursor>[] | undefined>(undefined);
  const error = useSignal<string | undefined>(undefined);
  const latest = useRef(0);

  async function load(kept: Page<Item, Cursor>[], count: number): Promise<void> {
    const mine = ++latest.current;
    const loaded = [...kept];
    try {
      while (loaded.length < count && loaded.at(-1)?.next !== null) {
        loaded.push(await loadPage(loaded.at(-1)?.next ?? undefined));
        if (mine !== latest.current) return;
      }
      pages.value = loaded;
      error.value = undefined;
    } catch (failure) {
      if (mine === latest.current) error.value = messageOf(failure);
    }
  }

  const shown = pages.value ?? [];
  const reload = () => load([], Math.max(shown.length, minPages));
  useEffect(() => void reload(), inputs);
  return {
    items: pages.value?.flatMap((page) => page.items),
    more: shown.at(-1)?.next ? () => load(shown, shown.length + 1) : undefined,
    error: error.value,
    reload,
  };
}
