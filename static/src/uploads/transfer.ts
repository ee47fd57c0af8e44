// One file on its way to the server, which says in each reply which parts it needs next.

import { signal } from "@preact/signals";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { NeededParts } from "../net/protocol.ts";
import { retry } from "../net/retry.ts";

/** Enough for the largest part on a link of a quarter of a megabit. */
const PART_TIMEOUT_MS = 300_000;

export class Transfer {
  readonly media: string;
  readonly file: File;
  /** Why it is held up, while it keeps trying. */
  readonly problem = signal<string | undefined>(undefined);
  whole = false;
  readonly #room: string;
  readonly #fingerprint: string;
  #partSize = 0;
  #next: number[] = [];
  readonly #sending = new Map<number, AbortController>();
  readonly #sent: number[] = [];

  constructor(room: string, media: string, file: File, fingerprint: string) {
    this.#room = room;
    this.media = media;
    this.file = file;
    this.#fingerprint = fingerprint;
  }

  /** Asks which parts are needed, which also shows the room that the uploader is there. */
  ask(): Promise<void> {
    const input = { room: this.#room, media: this.media, body: { fingerprint: this.#fingerprint } };
    return this.#learn(() => api("POST /api/rooms/{room}/media/{media}/upload", input));
  }

  /** Starts the most urgent request, or returns undefined if all that is needed is under way. */
  step(): Promise<void> | undefined {
    const part = this.#next.find((part) => !this.#sending.has(part));
    if (part !== undefined) return this.#send(part);
    return this.#sending.size ? undefined : this.#persist(() => this.ask());
  }

  /** A request on a link that has died can hang for minutes. This makes each start again. */
  interrupt(): void {
    for (const attempt of this.#sending.values()) attempt.abort();
  }

  async #send(part: number): Promise<void> {
    try {
      await this.#persist(() => this.#learn(() => this.#put(part)));
    } finally {
      this.#sending.delete(part);
    }
  }

  async #put(part: number): Promise<NeededParts> {
    const attempt = new AbortController();
    this.#sending.set(part, attempt);
    const timer = setTimeout(() => attempt.abort(), PART_TIMEOUT_MS);
    const body = this.file.slice(part * this.#partSize, (part + 1) * this.#partSize);
    const input = { room: this.#room, media: this.media, part: `${part}`, body };
    try {
      const reply = await api(
        "PUT /api/rooms/{room}/media/{media}/upload/{part}",
        input,
        attempt.signal,
      );
      this.#sent.push(part);
      this.problem.value = undefined;
      return reply;
    } catch (error) {
      // `fetch` reports a file that has gone as a fault of the network.
      const bytes = await body.arrayBuffer().catch(() => undefined);
      throw bytes?.byteLength
        ? error
        : new Error(t("The file was moved or changed. Choose it again."));
    } finally {
      clearTimeout(timer);
    }
  }

  async #learn(request: () => Promise<NeededParts>): Promise<void> {
    const before = this.#sent.length;
    const { part_size, next } = await request();
    // Replies overtake each other, so this one may still ask for a part that has arrived.
    const meanwhile = this.#sent.slice(before);
    this.#partSize = part_size;
    this.#next = next.filter((part) => !meanwhile.includes(part));
    this.whole ||= next.length === 0;
  }

  #persist(action: () => Promise<void>): Promise<void> {
    return retry(action, { onRetry: ({ message }) => (this.problem.value = message) });
  }
}
