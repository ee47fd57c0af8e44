import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { messageOf } from "../net/errors.ts";
import { api } from "../net/http.ts";

interface Page<Item> {
  items: Item[];
  next: string | number | null;
}

interface Source {
  path: string;
  query?: Record<string, string>;
  /** The query parameter that takes a page's `next`. */
  cursor: "after" | "before";
  /** When it changes, the pages that are showing are read again. */
  revision?: unknown;
  atFirst?: number;
}

/** A list that the server gives a page at a time. `items` is undefined until it arrives. */
export function usePages<Item>({ path, query, cursor, revision, atFirst = 1 }: Source) {
  const pages = useSignal<Page<Item>[] | undefined>(undefined);
  const error = useSignal<string | undefined>(undefined);
  const latest = useRef(0);

  async function load(kept: Page<Item>[], count: number): Promise<void> {
    const mine = ++latest.current;
    const loaded = [...kept];
    try {
      while (loaded.length < count && loaded.at(-1)?.next !== null) {
        const params = new URLSearchParams(query);
        if (loaded.length) params.set(cursor, String(loaded.at(-1)?.next));
        loaded.push(await api<Page<Item>>("GET", `${path}?${params}`));
        if (mine !== latest.current) return;
      }
      pages.value = loaded;
      error.value = undefined;
    } catch (failure) {
      if (mine === latest.current) error.value = messageOf(failure);
    }
  }

  const shown = pages.value ?? [];
  const reload = () => load([], Math.max(shown.length, atFirst));
  useEffect(() => void reload(), [path, JSON.stringify(query), revision]);
  return {
    items: pages.value?.flatMap((page) => page.items),
    more: shown.at(-1)?.next ? () => load(shown, shown.length + 1) : undefined,
    error: error.value,
    reload,
  };
}
