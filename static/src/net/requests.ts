// Frames that await their ack, and what becomes of them when the socket drops.
import { ApiError, offline } from "./errors.ts";
import type { ErrorFrame } from "./protocol.ts";

export interface Wire {
  readonly open: boolean;
  send(frame: object): void;
}

type Frame = { type: string; id: string };

interface Pending {
  frame: Frame;
  durable: boolean;
  resolve(result: unknown): void;
  reject(error: ApiError): void;
}

export class Requests {
  readonly #wire: Wire;
  readonly #pending = new Map<string, Pending>();

  constructor(wire: Wire) {
    this.#wire = wire;
  }

  /**
   * A durable frame is sent on every new socket until it is answered; its id makes it act once.
   * Any other is sent now or never.
   */
  send<Result>(frame: Frame, durable: boolean): Promise<Result> {
    if (!durable && !this.#wire.open) {
      return Promise.reject(offline("You are not connected. Try again in a moment."));
    }
    return new Promise((resolve, reject) => {
      this.#pending.set(frame.id, { frame, durable, resolve, reject });
      if (this.#wire.open) this.#wire.send(frame);
    });
  }

  answer(reply: { type: "ack"; id: string; result: unknown } | ErrorFrame): void {
    const pending = this.#pending.get(reply.id ?? "");
    if (!pending) return;
    this.#pending.delete(pending.frame.id);
    if (reply.type === "ack") pending.resolve(reply.result);
    else pending.reject(new ApiError(reply));
  }

  opened(): void {
    for (const { frame } of this.#pending.values()) this.#wire.send(frame);
  }

  dropped(): void {
    for (const [id, pending] of this.#pending) {
      if (pending.durable) continue;
      this.#pending.delete(id);
      pending.reject(offline("The connection dropped before the server answered."));
    }
  }
}
