// One room as the page sees it: resources as signals, and commands as promises.
import { type ReadonlySignal, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { Client } from "../net/client.ts";
import type { Clock } from "../net/clock.ts";
import type { Connection } from "../net/connection.ts";
import { ApiError } from "../net/errors.ts";
import { api, apiUrl, type Reply } from "../net/http.ts";
import { type EventFeed, Listeners, Snapshot } from "../net/observations.ts";
import { once } from "../net/once.ts";
import type {
  Commands,
  EventResources,
  Permission,
  Resources,
  Results,
  SignalResources,
} from "../net/protocol.ts";

/** What someone may know of a room before they are in it. */
export type JoinPreview = Reply<"POST /api/rooms/{room}/door">;

/** The close codes for being signed out, for being out of the room, and for its deletion. */
const ENDINGS = [4401, 4403, 4404];

/** In a larger room the server passes on no typing, and the page makes fewer requests. */
const MAX_SMALL_ROOM = 50;

export const RoomContext = createContext<RoomStore | null>(null);

export function useRoom(): RoomStore {
  const room = useContext(RoomContext);
  // not translated: only a programmer can see it.
  if (!room) throw new Error("This component belongs inside <Room>");
  return room;
}

export class RoomStore {
  readonly id: string;
  readonly connection: Connection;
  readonly clock: Clock;
  /** This person is no longer in the room. */
  readonly ended = signal(false);
  readonly #client: Client;

  constructor(id: string) {
    this.id = id;
    this.#client = new Client(apiUrl("GET /api/rooms/{room}/ws", { room: id }), {
      closed: (code) => ENDINGS.includes(code) && this.#end(),
      checkAccess: () => this.#checkMembership(),
    });
    this.connection = this.#client.connection;
    this.clock = this.#client.clock;
    this.observe("me").subscribe((me) => me && this.#client.observeDeniedAgain());
  }

  /**
   * A resource, kept current across reconnects from the first call on. It is undefined until it
   * arrives and while we may not see it, and comes back when we may.
   */
  observe<Name extends keyof Resources>(name: Name): ReadonlySignal<Resources[Name] | undefined> {
    return this.#client.observe(name, Snapshot<Resources[Name]>).data;
  }

  /** A resource's events, collected by a feed of the given class. */
  events<Feed extends EventFeed>(name: keyof EventResources, Feed: new () => Feed): Feed {
    return this.#client.observe(name, Feed);
  }

  /** Calls `listener` with each signal that we may see, until the returned function is called. */
  listen<Name extends keyof SignalResources>(
    name: Name,
    listener: (data: SignalResources[Name]) => void,
  ): () => void {
    const { all } = this.#client.observe(name, Listeners<SignalResources[Name]>);
    all.add(listener);
    return () => all.delete(listener);
  }

  /** Reads a signal, so a component that asks is redrawn when the answer changes. */
  can(permission: Permission): boolean {
    return this.observe("me").value?.permissions.includes(permission) ?? false;
  }

  /** Reads a signal. A room whose members we may not see counts as large. */
  isSmall(): boolean {
    if (!this.can("members.read")) return false;
    return (this.observe("members").value?.count ?? Infinity) <= MAX_SMALL_ROOM;
  }

  /**
   * Resolves with the command's result, or rejects with an ApiError. It fails at once when offline.
   * If the socket drops, it is sent again on one that opens within seconds, unless it is a
   * playback command: by then that would move the room to the past.
   * Pass `id` to retry a command without the risk of its acting twice.
   */
  command<Type extends keyof Commands>(
    type: Type,
    fields: Commands[Type],
    id?: string,
  ): Promise<Results[Type]> {
    return this.#client.command(type, fields, !type.startsWith("playback."), id);
  }

  /** Like `command`, but trying the same again after an unknown outcome cannot act twice. */
  commandOnce<Type extends keyof Commands>(
    type: Type,
    fields: Commands[Type],
  ): Promise<Results[Type]> {
    return once([this.id, type, fields], (id) => this.command(type, fields, id));
  }

  /** Sends a frame that matters only now: it fails rather than wait for a reconnect. */
  send<Type extends keyof Commands>(type: Type, fields: Commands[Type]): Promise<unknown> {
    return this.#client.request(type, fields);
  }

  async #checkMembership(): Promise<void> {
    try {
      const { status } = await api("POST /api/rooms/{room}/door", { room: this.id, body: {} });
      if (status === "member") return;
    } catch (error) {
      if (!(error instanceof ApiError) || error.retryable) throw error;
    }
    this.#end();
  }

  #end(): void {
    this.ended.value = true;
    this.connection.stop();
  }
}
