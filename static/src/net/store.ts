// One room as the page sees it: resources as signals, and commands as promises.
import type { ReadonlySignal } from "@preact/signals";
import { Clock } from "./clock.ts";
import type { ApiError } from "./errors.ts";
import { randomId } from "./ids.ts";
import { Link } from "./link.ts";
import { Feed, Listeners, Snapshot } from "./observations.ts";
import type {
  Commands,
  Permission,
  Resources,
  Results,
  ServerFrame,
  SignalResources,
} from "./protocol.ts";
import { Requests } from "./requests.ts";

export type ResultOf<Type> = Type extends keyof Results ? Results[Type] : unknown;

interface Observation {
  held: Snapshot | Feed | Listeners;
  /** While "asking", frames belong to an earlier observation and are dropped. */
  phase: "idle" | "asking" | "live" | "denied";
  /** The id of the latest `observe` frame. */
  request?: string;
}

const RETRY_MS = 2_000;
/** A socket can stall unnoticed and deliver much later, so these say when they stop being meant. */
const GESTURE = /^playback\.(play|pause|seek|rate|select|next|previous|ready_check)$/;
const GESTURE_LIFE_MS = 5_000;

export class RoomStore {
  readonly id: string;
  readonly link: Link;
  readonly clock: Clock;
  readonly #requests: Requests;
  readonly #observations = new Map<string, Observation>();

  constructor(id: string) {
    this.id = id;
    this.link = new Link(id, {
      opened: () => this.#opened(),
      received: (frame) => this.#received(frame),
      dropped: () => this.#dropped(),
    });
    this.#requests = new Requests(this.link);
    this.clock = new Clock(
      () => this.request("time"),
      () => this.link.abandon(),
    );
    this.observe("me");
  }

  /**
   * A resource, kept current across reconnects from the first call on. It is undefined until it
   * arrives and while we may not see it, and comes back when we may.
   */
  observe<Name extends keyof Resources>(name: Name): ReadonlySignal<Resources[Name] | undefined> {
    return this.#hold(name, Snapshot).data as ReadonlySignal<Resources[Name] | undefined>;
  }

  /** The latest chat events of every kind, oldest first, kept as `observe` keeps a resource. */
  events(name: "chat"): Feed {
    return this.#hold(name, Feed);
  }

  /** Calls `hear` with each signal that we may see, until the returned function is called. */
  listen<Name extends keyof SignalResources>(
    name: Name,
    hear: (data: SignalResources[Name]) => void,
  ): () => void {
    const { all } = this.#hold(name, Listeners);
    all.add(hear);
    return () => all.delete(hear);
  }

  /** Reads a signal, so a component that asks is redrawn when the answer changes. */
  can(permission: Permission): boolean {
    return this.observe("me").value?.permissions.includes(permission) ?? false;
  }

  /**
   * Resolves with the command's result, or rejects with an ApiError. Most commands wait out a
   * reconnect. Playback commands fail instead: by then they would move the room to the past.
   * Pass `id` to retry a command without the risk of its acting twice.
   */
  command<Type extends keyof Commands>(
    type: Type,
    fields: Commands[Type],
    id = randomId(),
  ): Promise<ResultOf<Type>> {
    const perishable = GESTURE.test(type) && this.clock.trusted;
    const life = perishable ? { expires: this.clock.now() + GESTURE_LIFE_MS } : {};
    return this.#requests.send({ ...fields, ...life, type, id }, !type.startsWith("playback."));
  }

  /** Sends any frame on the present socket only, and resolves with its ack's result. */
  request<Result>(type: string, fields: object = {}, id = randomId()): Promise<Result> {
    return this.#requests.send({ ...fields, type, id }, false);
  }

  #hold<Held extends Observation["held"]>(name: string, Kind: new () => Held): Held {
    let observation = this.#observations.get(name);
    if (!observation) {
      observation = { held: new Kind(), phase: "idle" };
      this.#observations.set(name, observation);
      this.#ask(name, observation);
    }
    return observation.held as Held;
  }

  #ask(resource: string, observation: Observation): void {
    if (!this.link.open) return;
    const request = randomId();
    observation.request = request;
    observation.phase = "asking";
    this.request("observe", { resource, ...observation.held.resume }, request).then(
      () => {
        if (observation.request === request) observation.phase = "live";
      },
      (error: ApiError) => {
        if (!error.retryable) return this.#deny(observation);
        const retry = () => observation.request === request && this.#ask(resource, observation);
        setTimeout(retry, RETRY_MS * (1 + Math.random()));
      },
    );
  }

  #deny(observation: Observation): void {
    observation.phase = "denied";
    observation.held.clear();
  }

  #opened(): void {
    this.#requests.opened();
    this.clock.start();
    for (const [name, observation] of this.#observations) this.#ask(name, observation);
  }

  #dropped(): void {
    this.clock.stop();
    this.#requests.dropped();
  }

  #received(frame: ServerFrame): void {
    if (frame.type === "ack" || frame.type === "error") {
      this.#requests.answer(frame);
      return;
    }
    const observation = this.#observations.get(frame.resource);
    if (!observation) return;
    const { held } = observation;
    if (frame.type === "ended") this.#deny(observation);
    else if (frame.type === "reset") held.clear();
    else if (frame.type === "state" && held instanceof Snapshot) {
      held.receive(frame);
      if (frame.resource === "me") this.#retryDenied();
    } else if (frame.type === "signal" && held instanceof Listeners) {
      for (const hear of held.all) hear(frame.data as never);
    } else if (frame.type === "event" && held instanceof Feed && observation.phase === "live") {
      if (held.receive(frame) === "gap") this.#ask(frame.resource, observation);
    }
  }

  #retryDenied(): void {
    for (const [name, observation] of this.#observations) {
      if (observation.phase === "denied") this.#ask(name, observation);
    }
  }
}
