// The part of the chat's history that this page holds.
import { batch, signal } from "@preact/signals";
import { EventFeed } from "../net/observations.ts";
import type { ChatEntry, ChatPage, EventFrame } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";

const MAX_ENTRIES = 500;
/** Beyond this many, notes are dropped before messages, so that a flood of them hides no message. */
const MAX_NOTES = 200;
/** As many as a room stores. */
const MAX_DELETED = 11_000;
/** In a busy room, events are shown together, this often. */
const FLUSH_MS = { busy: 100, flooding: 400 };
/** A flood is this many events at a time, several times in a row, which a replay is not. */
const FLOOD = { events: 10, flushes: 4, overAfterMs: 2_000 };

export function useChatFeed(): ChatFeed {
  return useRoom().events("chat", ChatFeed);
}

export class ChatFeed extends EventFeed {
  /** Oldest first. */
  readonly entries = signal<readonly ChatEntry[]>([]);
  /** Whether the server may hold events from before the first entry. */
  readonly more = signal(false);
  /** The ids that deletions have named, for whatever shows a message that is not among the entries. */
  readonly deleted = signal<ReadonlySet<string>>(new Set());
  /** Rises when the server resets the feed. Deletions may have been missed. */
  readonly resets = signal(0);
  /** Messages are coming faster than anyone could read them. */
  readonly flooding = signal(false);
  readonly #listeners = new Set<(entry: ChatEntry) => void>();
  #limit = MAX_ENTRIES;
  /** Received, and not among the entries yet. */
  #waiting: ChatEntry[] = [];
  #deletions: string[] = [];
  /** Messages were dropped between the entries and those that wait. */
  #hole = false;
  #holds = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #flushedAt = -Infinity;
  #received = 0;
  #fullFlushes = 0;
  #floodTimer: ReturnType<typeof setTimeout> | undefined;

  /** Calls `listener` with each event as it arrives, until the returned function is called. */
  listen(listener: (entry: ChatEntry) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** It reads no signal. */
  find(seq: number): ChatEntry["data"] | undefined {
    const has = (entry: ChatEntry) => entry.seq === seq;
    return (this.#waiting.findLast(has) ?? this.entries.peek().findLast(has))?.data;
  }

  /** For someone who reads back: until the returned function is called, no entry is pushed out. */
  hold(): () => void {
    this.#holds++;
    return () => {
      if (--this.#holds === 0) this.#limit = MAX_ENTRIES;
      this.flush();
    };
  }

  protected append({ seq, prev, data }: EventFrame): void {
    if (this.entries.peek().length + this.#waiting.length === 0) this.more.value = prev > 0;
    const entry = { seq, data } as ChatEntry;
    this.#waiting.push(entry);
    this.#received++;
    if (entry.data.kind === "deletion") this.#deletions.push(entry.data.message);
    for (const listener of this.#listeners) listener(entry);
    const due = this.#flushedAt + FLUSH_MS[this.flooding.peek() ? "flooding" : "busy"];
    this.#timer ??= setTimeout(() => this.flush(), Math.max(0, due - performance.now()));
  }

  /** Shows what has arrived. */
  flush(): void {
    clearTimeout(this.#timer);
    [this.#timer, this.#flushedAt] = [undefined, performance.now()];
    batch(() => {
      this.#noticeFlood();
      if (this.#deletions.length) this.#applyDeletions();
      if (this.#holds) this.#appendWithoutEvicting();
      else if (this.#waiting.length) this.#appendAndTrim();
    });
  }

  /** Adds the page that was asked for with `before`, unless the entries have moved on since. */
  prepend(page: ChatPage, before: number): void {
    if (this.entries.value[0]?.seq !== before) return;
    // Spare room, so that new events do not push out at once what the reader went back for.
    this.#limit = this.entries.value.length + page.items.length + MAX_ENTRIES;
    this.more.value = page.more;
    this.entries.value = [...this.#withoutDeleted(page.items), ...this.entries.value];
  }

  clear(): void {
    super.clear();
    this.#limit = MAX_ENTRIES;
    [this.#waiting, this.#hole] = [[], false];
    this.more.value = false;
    this.entries.value = [];
    this.resets.value++;
  }

  #noticeFlood(): void {
    this.#fullFlushes = this.#received >= FLOOD.events ? this.#fullFlushes + 1 : 0;
    this.#received = 0;
    if (this.#fullFlushes < FLOOD.flushes) return;
    this.flooding.value = true;
    clearTimeout(this.#floodTimer);
    this.#floodTimer = setTimeout(() => (this.flooding.value = false), FLOOD.overAfterMs);
  }

  #applyDeletions(): void {
    const ids = [...this.deleted.peek(), ...this.#deletions.splice(0)];
    this.deleted.value = new Set(ids.slice(-MAX_DELETED));
    this.entries.value = this.#withoutDeleted(this.entries.peek());
    this.#waiting = this.#withoutDeleted(this.#waiting);
  }

  #appendWithoutEvicting(): void {
    const entries = this.entries.peek();
    const added = this.#hole ? [] : this.#waiting.splice(0, this.#limit - entries.length);
    if (added.length) this.entries.value = [...entries, ...added];
    const { kept, lostMessage } = trimmed(this.#waiting, MAX_ENTRIES);
    this.#waiting = kept;
    this.#hole ||= lostMessage;
  }

  #appendAndTrim(): void {
    const earlier = this.#hole ? [] : this.entries.peek();
    const { kept, lostMessage } = trimmed([...earlier, ...this.#waiting], this.#limit);
    if (lostMessage || this.#hole) this.more.value = true;
    [this.#waiting, this.#hole] = [[], false];
    this.entries.value = kept;
  }

  /** Leaves a tombstone for each deleted message or note, as a replay would. */
  #withoutDeleted(entries: readonly ChatEntry[]): ChatEntry[] {
    const deleted = this.deleted.peek();
    return entries.map((entry) => {
      const { seq, data } = entry;
      if (data.kind === "deletion" || data.kind === "deleted" || !deleted.has(data.id))
        return entry;
      return { seq, data: { kind: "deleted", id: data.id, at: data.at } };
    });
  }
}

function trimmed(entries: ChatEntry[], limit: number) {
  const excess = Math.max(0, entries.length - limit);
  const notes = entries.filter(({ data }) => data.kind !== "message");
  const dropped = new Set(notes.slice(0, Math.min(excess, Math.max(0, notes.length - MAX_NOTES))));
  const rest = entries.filter((entry) => !dropped.has(entry));
  const oldest = rest.splice(0, excess - dropped.size);
  return { kept: rest, lostMessage: oldest.some(({ data }) => data.kind === "message") };
}
