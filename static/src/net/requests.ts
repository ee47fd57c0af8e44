// Frames that await their ack, and what happens to them when the socket drops.
import { t } from "../language/text.ts";
import { ApiError, offline } from "./errors.ts";
import type { ErrorFrame } from "./protocol.ts";

interface Socket {
  readonly open: boolean;
  send(frame: object): void;
}

type Frame = { type: string; id: string };

interface Pending {
  frame: Frame;
  /** Until when, by `Date.now`, it may be sent again on a new socket. That clock counts sleep. */
  expires: number;
  resolve(result: unknown): void;
  reject(error: ApiError): void;
}

/** Long enough for a node to restart, and too short for anyone to have forgotten their click. */
export const COMMAND_LIFETIME_MS = 5_000;

export class Requests {
  readonly #socket: Socket;
  readonly #pending = new Map<string, Pending>();
  readonly #commands = new Map<string, Promise<unknown>>();

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  /** Sends a frame at once, or fails. It is never queued. */
  send<Result>(frame: Frame, expires = 0): Promise<Result> {
    if (!this.#socket.open) return Promise.reject(notConnected());
    return new Promise((resolve, reject) => {
      this.#pending.set(frame.id, { frame, expires, resolve, reject });
      this.#socket.send(frame);
    });
  }

  /**
   * Sends a command that expires. With `resend`, if its socket drops, it is sent again on a new one
   * within its lifetime; its id makes it act once. Callers with one id share one answer.
   */
  command<Result>(
    frame: Frame,
    clusterTime: () => Promise<number>,
    resend = true,
  ): Promise<Result> {
    const { id } = frame;
    const answer =
      this.#commands.get(id) ??
      this.#sendExpiring(frame, clusterTime(), resend).finally(() => this.#commands.delete(id));
    this.#commands.set(id, answer);
    return answer as Promise<Result>;
  }

  answer(reply: { type: "ack"; id: string; result: unknown } | ErrorFrame): void {
    const pending = this.#pending.get(reply.id ?? "");
    if (!pending) return;
    this.#pending.delete(pending.frame.id);
    if (reply.type === "ack") pending.resolve(reply.result);
    else pending.reject(new ApiError(reply));
  }

  opened(): void {
    this.#dropExpired();
    for (const { frame } of this.#pending.values()) this.#socket.send(frame);
  }

  dropped(): void {
    this.#dropExpired();
    if (this.#pending.size === 0) return;
    setTimeout(() => this.#socket.open || this.#dropExpired(), COMMAND_LIFETIME_MS);
  }

  /** A socket on a dead link looks open, and delivers later. The server refuses it by then. */
  async #sendExpiring(
    frame: Frame,
    clusterTime: Promise<number>,
    resend: boolean,
  ): Promise<unknown> {
    const expires = Date.now() + COMMAND_LIFETIME_MS;
    const now = await clusterTime;
    if (Date.now() > expires) throw notConnected();
    const expiring = { ...frame, expires: now + expires - Date.now() };
    const answer = this.send(expiring, resend ? expires : 0);
    const timer = setTimeout(() => this.#giveUp(frame.id), 2 * COMMAND_LIFETIME_MS);
    return answer.finally(() => clearTimeout(timer));
  }

  #giveUp(id: string): void {
    const message = t("The server did not answer. Check whether it was done.");
    this.#pending.get(id)?.reject(offline("socket.lost", message));
    this.#pending.delete(id);
  }

  #dropExpired(): void {
    for (const [id, { expires }] of this.#pending) if (Date.now() >= expires) this.#giveUp(id);
  }
}

function notConnected(): ApiError {
  const message = t("You are not connected, so that was not done. Try again in a moment.");
  return offline("socket.closed", message);
}

/** A random id. crypto.randomUUID is missing on plain http, which is how a LAN is served. */
export function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
