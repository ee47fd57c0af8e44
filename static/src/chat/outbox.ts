// What a member has typed and the room does not have yet. It outlives the chat's panels and a reload.

import { type Signal, signal } from "@preact/signals";
import { t } from "../language/text.ts";
import { ApiError, messageOf } from "../net/errors.ts";
import type { Commands, Person } from "../net/protocol.ts";
import { randomId } from "../net/requests.ts";
import { Backoff, sleep } from "../net/retry.ts";
import { perRoom } from "../room/perRoom.ts";
import type { RoomStore } from "../room/store.ts";
import { remembered } from "../ui/remembered.ts";
import type { Reference } from "./history.ts";
import { MAX_MENTIONS, mentionsIn } from "./mentions.ts";
import { knownPeople } from "./people.ts";
import { timesIn } from "./times.ts";

/** The message that is answered, and its author's id. */
export type Reply = Reference & { user: string };

export interface Unsent {
  /** The same on every try, so that the room gets the message once. */
  id: string;
  text: string;
  reply?: Reply;
  mentioned?: Person[];
  /** The item that its times are about. */
  media?: string;
  /** When it was last asked for, by `Date.now`. */
  at: number;
  /** Why it is no longer being tried. */
  error?: string;
}

/** Later than this the conversation has moved on, so the writer decides. */
const MAX_WAIT_MS = 3600_000;
/** The writer must change the text, so it goes back into the box. */
const TO_REWRITE = ["chat.blocked_word", "chat.blocked_link"];

export const TOO_SOON = t("Not sent yet. Send it when the countdown ends.");

class Outbox {
  readonly draft: Signal<string>;
  readonly reply: Signal<Reply | null>;
  /** Those chosen after an "@" in the draft, whom the page may know from nowhere else. */
  readonly chosen: Signal<readonly Person[]>;
  /** Why the draft came back. */
  readonly refusal = signal<string | undefined>(undefined);
  /** Oldest first. They are sent one at a time, so that they arrive in order. */
  readonly messages: Signal<readonly Unsent[]>;
  /** The cluster's time of this member's last message under slow mode, as far as is known. */
  readonly #sentAt: Signal<number>;
  readonly #room: RoomStore;
  #sending = false;

  constructor(room: RoomStore) {
    const me = room.observe("me").peek()?.user;
    const kept = <Value>(name: string, initial: Value) =>
      remembered(`${name}.${room.id}.${me}`, initial, "sessionStorage");
    this.#room = room;
    this.draft = kept("draft", "");
    this.reply = kept<Reply | null>("reply", null);
    this.chosen = kept<readonly Person[]>("chosen", []);
    this.messages = kept<readonly Unsent[]>("unsent", []);
    this.#sentAt = remembered(`sent.${room.id}.${me}`, 0);
    room.connection.status.subscribe(() => void this.#flush());
  }

  /** The seconds that this member must leave between messages. */
  get slowMode(): number {
    if (this.#room.can("chat.moderate")) return 0;
    return this.#room.observe("settings").value?.slow_mode ?? 0;
  }

  /** The cluster's time from which slow mode allows the next message. */
  get readyAt(): number {
    return this.slowMode && this.#sentAt.value + this.slowMode * 1000;
  }

  noteSent(at: number): void {
    if (this.slowMode) this.#sentAt.value = Math.max(this.#sentAt.value, at);
  }

  /** Sends the draft as `text`, and empties the box. */
  send(text: string): void {
    const people = [...this.chosen.value, ...knownPeople(this.#room)];
    const mentioned = mentionsIn(text, people).flatMap(({ person }) => person ?? []);
    const hasTime = timesIn(text).some(({ seconds }) => seconds !== undefined);
    const media = (hasTime && this.#room.observe("playback").value?.media) || undefined;
    this.retry({
      id: randomId(),
      text,
      reply: this.reply.value ?? undefined,
      mentioned,
      media,
      at: 0,
    });
    [this.draft.value, this.reply.value, this.chosen.value] = ["", null, []];
    this.refusal.value = undefined;
  }

  retry(message: Unsent): void {
    this.put({ ...message, at: Date.now(), error: undefined });
    void this.#flush();
  }

  put(message: Unsent): void {
    const all = this.messages.value;
    const place = all.findIndex(({ id }) => id === message.id);
    this.messages.value = place < 0 ? [...all, message] : all.with(place, message);
  }

  remove(id: string): void {
    this.messages.value = this.messages.value.filter((message) => message.id !== id);
  }

  /** Moves a message back into the box, before whatever is there. */
  edit({ id, text, reply, mentioned = [] }: Unsent): void {
    this.draft.value = this.draft.value ? `${text}\n${this.draft.value}` : text;
    this.reply.value = reply ?? this.reply.value;
    this.chosen.value = [...this.chosen.value, ...mentioned];
    this.remove(id);
  }

  async #flush(): Promise<void> {
    if (this.#sending) return;
    this.#sending = true;
    const backoff = new Backoff();
    while (this.#room.connection.status.value === "open") {
      const message = this.messages.value.find(({ error }) => !error);
      if (!message) break;
      try {
        await this.#deliver(message);
        this.remove(message.id);
      } catch (error) {
        if (error instanceof ApiError && this.#takeBack(message, error)) continue;
        const transient =
          error instanceof ApiError && (error.retryable || error.reason === "request.expired");
        if (transient) await sleep(error.retryAfterMs + backoff.failed());
        else this.put({ ...message, error: messageOf(error) });
      }
    }
    this.#sending = false;
  }

  async #deliver(message: Unsent): Promise<void> {
    if (Date.now() - message.at > MAX_WAIT_MS)
      throw new Error(t("It has waited for over an hour."));
    await this.#room.command("chat.send", fieldsOf(message), message.id);
    this.noteSent(this.#room.clock.now());
  }

  /** Returns whether the refusal was one that puts the message back into the box. */
  #takeBack(message: Unsent, error: ApiError): boolean {
    if (error.reason === "chat.slow_mode") {
      this.#sentAt.value = this.#room.clock.now() + error.retryAfterMs - this.slowMode * 1000;
      // Those behind it would be refused too.
      for (const each of this.messages.value.toReversed()) if (!each.error) this.edit(each);
      this.refusal.value = TOO_SOON;
      return true;
    }
    if (!TO_REWRITE.includes(error.reason)) return false;
    this.edit(message);
    this.refusal.value = error.message;
    return true;
  }
}

function fieldsOf({ text, reply, mentioned = [], media }: Unsent): Commands["chat.send"] {
  // The author is named too, since their page may no longer hold what they wrote.
  const ids = new Set([...(reply ? [reply.user] : []), ...mentioned.map(({ id }) => id)]);
  const mentions = ids.size ? [...ids].slice(0, MAX_MENTIONS) : undefined;
  return { text, reply_to: reply?.id, mentions, media };
}

/** For components that show only once the member's rights are known. */
export const useOutbox = perRoom(Outbox);
