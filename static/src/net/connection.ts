// Keeps one WebSocket open, reconnecting until it is stopped.

import { signal } from "@preact/signals";
import { parseReply } from "../language/markers.ts";
import type { ServerFrame } from "./protocol.ts";
import { Backoff } from "./retry.ts";

/** "blocked": HTTP works and we are allowed in, yet no socket has ever opened. */
export type ConnectionStatus = "connecting" | "open" | "reconnecting" | "blocked" | "ended";

/** What the connection's owner decides. Either may call `stop` to end it for good. */
export interface Supervisor {
  closed(code: number): void;
  /** A browser hides why a handshake failed, so this asks over HTTP. It rejects if it cannot. */
  checkAccess(): Promise<void>;
}

interface Listener {
  opened(): void;
  received(frame: ServerFrame): void;
  dropped(): void;
}

const HANDSHAKE_TIMEOUT_MS = 10_000;
/** When a server closes its sockets, all its clients reconnect, and it queues them for up to 25 s. */
const CROWDED_HANDSHAKE_TIMEOUT_MS = 30_000;

export class Connection {
  readonly status = signal<ConnectionStatus>("connecting");
  readonly #url: string;
  readonly #owner: Supervisor & Listener;
  readonly #lifetime = new AbortController();
  readonly #backoff = new Backoff();
  #socket: WebSocket | undefined;
  #timer: number | undefined;
  #everOpened = false;
  #failedHandshakes = 0;
  /** The last socket was closed from the other end, so the network was working. */
  #hungUp = false;

  constructor(url: URL, owner: Supervisor & Listener) {
    this.#url = url.href.replace(/^http/, "ws");
    this.#owner = owner;
  }

  start(): void {
    const connectNow = () => this.#socket || this.#connect();
    addEventListener("online", connectNow, { signal: this.#lifetime.signal });
    document.addEventListener("visibilitychange", connectNow, { signal: this.#lifetime.signal });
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

  /** Replaces a socket that has gone silent; the browser may not notice for minutes. */
  reconnect(): void {
    if (this.#socket) this.#lost();
  }

  #connect(): void {
    const socket = new WebSocket(this.#url);
    this.#socket = socket;
    const crowded = this.#everOpened && this.#hungUp;
    this.#hungUp = false;
    this.#after(crowded ? CROWDED_HANDSHAKE_TIMEOUT_MS : HANDSHAKE_TIMEOUT_MS, () => this.#lost());
    socket.onopen = () => {
      clearTimeout(this.#timer);
      this.#backoff.succeeded();
      this.#everOpened = true;
      this.#failedHandshakes = 0;
      this.#owner.opened();
      this.status.value = "open";
    };
    socket.onmessage = ({ data }) => this.#owner.received(parseReply(data));
    socket.onclose = ({ code }) => {
      this.#hungUp = true;
      this.#owner.closed(code);
      this.reconnect();
    };
  }

  #lost(): void {
    const refused = this.status.value !== "open";
    if (!refused) this.status.value = "reconnecting";
    this.#discardSocket();
    this.#after(this.#backoff.failed(), () => this.#connect());
    // Where sockets have worked, one failure is most likely a restart, which needs no more requests.
    if (!refused || (this.#everOpened && ++this.#failedHandshakes < 2)) return;
    this.#owner.checkAccess().then(
      () => !this.#everOpened && this.#backoff.failures > 1 && this.#report("blocked"),
      () => this.#report("reconnecting"),
    );
  }

  #report(status: ConnectionStatus): void {
    if (!this.open && this.status.value !== "ended") this.status.value = status;
  }

  #discardSocket(): void {
    clearTimeout(this.#timer);
    const socket = this.#socket;
    this.#socket = undefined;
    if (socket) {
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
    }
    this.#owner.dropped();
  }

  #after(delay: number, action: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(action, delay);
  }
}
