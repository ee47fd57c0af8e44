// Keeps one WebSocket to a room open, and finds out why when it cannot.
import { signal } from "@preact/signals";
import { fetchRoom, fetchUser } from "./http.ts";
import type { ServerFrame } from "./protocol.ts";
import { resolve } from "./route.ts";

export type Ending = "signed-out" | "removed" | "banned" | "left" | "deleted";

/** "blocked": HTTP works and we are a member, yet no socket has ever opened. */
export type LinkStatus = "connecting" | "open" | "reconnecting" | "blocked" | "ended";

export interface LinkListener {
  opened(): void;
  received(frame: ServerFrame): void;
  dropped(): void;
}

const FINAL_CLOSE_CODES: Record<number, Ending> = {
  4401: "signed-out",
  4403: "removed",
  4404: "deleted",
};
const HANDSHAKE_TIMEOUT_MS = 10_000;
/** A socket that dies sooner than this does not reset the back-off. */
const STABLE_AFTER_MS = 5_000;

/** Jittered, so that a restarted node's viewers do not all return in the same instant. */
function backoff(failures: number): number {
  return Math.min(8_000, 400 * 2 ** failures) * (0.25 + 0.75 * Math.random());
}

export class Link {
  readonly status = signal<LinkStatus>("connecting");
  readonly ending = signal<Ending | undefined>(undefined);
  readonly #room: string;
  readonly #listener: LinkListener;
  readonly #lifetime = new AbortController();
  #socket: WebSocket | undefined;
  #timer: number | undefined;
  #failures = 0;
  #everOpened = false;

  constructor(room: string, listener: LinkListener) {
    this.#room = room;
    this.#listener = listener;
  }

  start(): void {
    const hurry = () => this.#socket || this.#connect();
    addEventListener("online", hurry, { signal: this.#lifetime.signal });
    document.addEventListener("visibilitychange", hurry, { signal: this.#lifetime.signal });
    this.#connect();
  }

  stop(): void {
    this.#lifetime.abort();
    this.status.value = "ended";
    this.#discardSocket();
  }

  get open(): boolean {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  send(frame: object): void {
    this.#socket?.send(JSON.stringify(frame));
  }

  /** Gives up on a socket that has gone silent; the browser may not notice for minutes. */
  abandon(): void {
    if (this.#socket) this.#lost();
  }

  #connect(): void {
    const url = resolve(`api/rooms/${this.#room}/ws`);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url);
    this.#socket = socket;
    this.#after(HANDSHAKE_TIMEOUT_MS, () => this.#lost());
    socket.onopen = () => {
      this.#after(STABLE_AFTER_MS, () => {
        this.#failures = 0;
      });
      this.#everOpened = true;
      this.#listener.opened();
      this.status.value = "open";
    };
    socket.onmessage = ({ data }) => this.#listener.received(JSON.parse(data));
    socket.onclose = ({ code }) => {
      const ending = FINAL_CLOSE_CODES[code];
      if (!ending) return this.#lost();
      this.#end(ending);
      // One close code covers a kick, a ban and leaving.
      if (ending === "removed") void this.#askWhy();
    };
  }

  #lost(): void {
    const refused = this.status.value !== "open";
    if (!refused) this.status.value = "reconnecting";
    this.#discardSocket();
    this.#after(backoff(this.#failures++), () => this.#connect());
    if (refused) void this.#askWhy();
  }

  /** A browser hides why a handshake failed, so ask over HTTP. */
  async #askWhy(): Promise<void> {
    try {
      const [user, room] = await Promise.all([fetchUser(), fetchRoom(this.#room)]);
      if (!user) this.#end("signed-out");
      else if (!room) this.#end(this.ending.value ?? "deleted");
      else if (room.status === "banned" || room.status === "left") this.#end(room.status);
      else if (room.status !== "member") this.#end("removed");
      else if (!this.#everOpened && this.#failures > 1) this.#report("blocked");
    } catch {
      this.#report("reconnecting");
    }
  }

  #report(status: LinkStatus): void {
    if (!this.open && this.status.value !== "ended") this.status.value = status;
  }

  #end(ending: Ending): void {
    this.ending.value = ending;
    this.stop();
  }

  #discardSocket(): void {
    clearTimeout(this.#timer);
    const socket = this.#socket;
    this.#socket = undefined;
    if (socket) {
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
    }
    this.#listener.dropped();
  }

  #after(delay: number, action: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(action, delay);
  }
}
