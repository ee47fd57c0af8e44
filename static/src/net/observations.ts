// What the client holds of each observed resource, and where to resume it from.
import { signal } from "@preact/signals";
import type { EventFrame, EventResources, StateFrame } from "./protocol.ts";

/** The latest value of a resource. */
export class Snapshot {
  readonly data = signal<unknown>(undefined);
  /** The fields that an `observe` frame carries to resume. */
  resume: { version: number; stream: string } | undefined;

  receive({ data, version, stream }: StateFrame): void {
    this.resume = { version, stream };
    this.data.value = data;
  }

  clear(): void {
    this.resume = undefined;
    this.data.value = undefined;
  }
}

export interface FeedEntry {
  seq: number;
  data: EventResources["chat"];
}

const FEED_LIMIT = 500;

/** The latest events of a resource, in order, each once. */
export class Feed {
  readonly entries = signal<readonly FeedEntry[]>([]);
  resume: { after: number; stream: string } | undefined;
  #gapAfter: number | undefined;

  /** Returns "gap" when events were missed: the caller observes again from `resume`. */
  receive({ seq, prev, stream, data }: EventFrame): "gap" | undefined {
    if (this.resume && this.resume.stream !== stream) this.clear();
    const after = this.resume?.after;
    if (after !== undefined) {
      if (seq <= after) return;
      // A gap that survives a replay is real: deleted messages are never sent again.
      if ((prev ?? 0) > after && this.#gapAfter !== after) {
        this.#gapAfter = after;
        return "gap";
      }
    }
    this.resume = { after: seq, stream };
    this.entries.value = [...this.entries.value.slice(1 - FEED_LIMIT), { seq, data } as FeedEntry];
  }

  clear(): void {
    this.resume = this.#gapAfter = undefined;
    this.entries.value = [];
  }
}
