// The socket protocol: requests and their acks, observations that outlive a reconnect, and the clock.
import { Clock } from "./clock.ts";
import { Connection, type Supervisor } from "./connection.ts";
import type { Observer } from "./observations.ts";
import type { ServerFrame } from "./protocol.ts";
import { Requests, randomId } from "./requests.ts";
import { retry } from "./retry.ts";

interface Observation {
  observer: Observer;
  /** Until it is "live", events belong to an earlier `observe` frame and are dropped. */
  phase: "pending" | "live" | "denied";
  /** Aborts when the latest `observe` frame is superseded, or its socket is lost. */
  attempt?: AbortController;
}

export class Client {
  readonly connection: Connection;
  readonly clock: Clock;
  readonly #requests: Requests;
  readonly #observations = new Map<string, Observation>();

  constructor(url: URL, supervisor: Supervisor) {
    this.connection = new Connection(url, {
      ...supervisor,
      opened: () => this.#opened(),
      received: (frame) => this.#received(frame),
      dropped: () => this.#dropped(),
    });
    this.#requests = new Requests(this.connection);
    this.clock = new Clock(
      () => this.request("time", {}),
      () => this.connection.reconnect(),
    );
  }

  /** Resolves with the ack's result, or rejects with an ApiError. */
  request<Result>(type: string, fields: object): Promise<Result> {
    return this.#requests.send({ ...fields, type, id: randomId() });
  }

  /** The same for a `Requests.command`. */
  command<Result>(type: string, fields: object, resend: boolean, id = randomId()): Promise<Result> {
    return this.#requests.command({ ...fields, type, id }, () => this.#clusterTime(), resend);
  }

  async #clusterTime(): Promise<number> {
    if (this.clock.trusted) return this.clock.now();
    return (await this.request<{ now: number }>("time", {})).now;
  }

  /** The resource's one observer, which is made on the first call and kept current from then on. */
  observe<Kind extends Observer>(resource: string, Observer: new () => Kind): Kind {
    let observation = this.#observations.get(resource);
    if (!observation) {
      observation = { observer: new Observer(), phase: "pending" };
      this.#observations.set(resource, observation);
      void this.#subscribe(resource, observation);
    }
    return observation.observer as Kind;
  }

  /** Call when our rights have changed. */
  observeDeniedAgain(): void {
    for (const [resource, observation] of this.#observations) {
      if (observation.phase === "denied") void this.#subscribe(resource, observation);
    }
  }

  async #subscribe(resource: string, observation: Observation): Promise<void> {
    if (!this.connection.open) return;
    observation.attempt?.abort();
    observation.attempt = new AbortController();
    observation.phase = "pending";
    const { signal } = observation.attempt;
    const { observer } = observation;
    const send = () =>
      this.request("observe", { resource, ...observer.options, ...observer.resume });
    try {
      await retry(send, { signal });
      if (!signal.aborted) observation.phase = "live";
    } catch {
      if (!signal.aborted) this.#deny(observation);
    }
  }

  #deny(observation: Observation): void {
    observation.phase = "denied";
    observation.observer.clear();
  }

  #opened(): void {
    this.#requests.opened();
    this.clock.start();
    for (const entry of this.#observations) void this.#subscribe(...entry);
  }

  #dropped(): void {
    this.clock.stop();
    for (const { attempt } of this.#observations.values()) attempt?.abort();
    this.#requests.dropped();
  }

  #received(frame: ServerFrame): void {
    this.clock.heard();
    if (frame.type === "ack" || frame.type === "error") {
      this.#requests.answer(frame);
      return;
    }
    const observation = this.#observations.get(frame.resource);
    if (!observation || (frame.type === "event" && observation.phase !== "live")) return;
    const { observer } = observation;
    if (frame.type === "ended") this.#deny(observation);
    else if (frame.type === "reset") observer.clear();
    else if (observer.receive(frame) === "gap") void this.#subscribe(frame.resource, observation);
  }
}
