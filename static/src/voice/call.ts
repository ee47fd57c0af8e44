// A seat in the call, with a link to each other seat on the server's roster and to no other.
//
// A page that has lost the server cannot see the roster change. It goes on for as long as its seat
// would last, so that a restart interrupts nobody, and then pauses every link. Meanwhile it pauses
// any seat that another page says is gone.

import { batch, effect, signal, untracked } from "@preact/signals";
import { t } from "../language/text.ts";
import { ApiError } from "../net/errors.ts";
import { apiUrl } from "../net/http.ts";
import type { SeatHeld, VoiceCall } from "../net/protocol.ts";
import { randomId } from "../net/requests.ts";
import { ducking } from "../player/state.ts";
import { startTicker } from "../player/ticker.ts";
import type { RoomStore } from "../room/store.ts";
import type { Setup } from "./connection.ts";
import { nextDucking, SpeechDetector, TICK_MS } from "./levels.ts";
import { Link, type LinkOwner } from "./link.ts";
import { openMicrophone } from "./microphone.ts";
import { type ActiveCall, isMicOpen } from "./state.ts";

const STAY_EVERY_MS = 10_000;
const STAY_RETRY_MS = 1_000;
const SEAT_LASTS_MS = 40_000;
const GONE_KEPT = 8;

const NOT_ALLOWED = t("You are out of the call, because you may no longer talk in this room.");
const MOVED = t("You joined the call somewhere else, so it has ended here.");
const DROPPED = t("You were out of reach for too long, and have left the call.");
const NO_MICROPHONE = t("Your microphone stopped working, so you have left the call.");

/** `onEnded` gets the reason, unless the person left. Throws an error whose message is for them. */
export async function joinCall(
  room: RoomStore,
  onEnded: (reason?: string) => void,
  cancelled: AbortSignal,
): Promise<ActiveCall> {
  const microphone = await openMicrophone();
  try {
    cancelled.throwIfAborted();
    return new Call(room, microphone, await room.command("voice.join", {}), onEnded);
  } catch (error) {
    microphone.stop();
    throw error;
  }
}

class Call implements ActiveCall, LinkOwner {
  readonly seat: string;
  readonly peers = signal<ReadonlyMap<string, Link>>(new Map());
  readonly speaking = signal(false);
  readonly hasRelay = signal(false);
  readonly microphone: MediaStreamTrack;
  readonly audioContext = new AudioContext();
  iceServers: RTCIceServer[] = [];
  gone: string[] = [];
  readonly #room: RoomStore;
  readonly #onEnded: (reason?: string) => void;
  readonly #detector: SpeechDetector;
  readonly #lifetime = new AbortController();
  #confirmedAt = performance.now();
  #stayAt: number;
  #staying = false;
  #goneReports = 0;
  #wasOnRoster = false;

  constructor(
    room: RoomStore,
    microphone: MediaStreamTrack,
    held: SeatHeld,
    onEnded: (reason?: string) => void,
  ) {
    this.#room = room;
    this.microphone = microphone;
    this.seat = held.seat;
    this.#onEnded = onEnded;
    this.#detector = new SpeechDetector(this.audioContext, microphone);
    this.#useServers(held);
    const { signal } = this.#lifetime;
    addEventListener("pagehide", () => this.leave(), { signal });
    microphone.addEventListener("ended", () => this.#end(NO_MICROPHONE), { signal });
    const stops = [
      room.listen("voice_setup", (setup) => {
        if (setup.to === this.seat) this.peers.value.get(setup.seat)?.receive(setup);
      }),
      effect(() => {
        microphone.enabled = isMicOpen();
      }),
      effect(() => {
        const roster = room.observe("voice").value;
        untracked(() => this.#follow(roster));
      }),
      // A restarted server may have a new secret for its relay.
      room.connection.status.subscribe((status) => {
        if (status === "open") this.#stayAt = 0;
      }),
      startTicker(() => batch(() => this.#tick()), TICK_MS),
    ];
    this.#stayAt = this.#confirmedAt + STAY_EVERY_MS;
    for (const stop of stops) signal.addEventListener("abort", stop);
  }

  leave(): void {
    this.#end();
  }

  signal(to: string, setup: Setup): void {
    this.#room.send("voice.signal", { ...setup, seat: this.seat, to }).catch(() => {});
  }

  pauseUntilConfirmed(seat: string): void {
    const link = this.peers.value.get(seat);
    if (!link) return;
    link.paused = true;
    this.#goneReports++;
    this.#stayAt = 0;
  }

  #follow(roster: VoiceCall | undefined): void {
    if (!roster?.seats.some(({ id }) => id === this.seat)) {
      // Until then, it is a roster from before we joined.
      if (this.#wasOnRoster) this.#end(this.#whyNotOn(roster));
      return;
    }
    this.#wasOnRoster = true;
    const old = this.peers.value;
    const others = roster.seats.filter(({ id }) => id !== this.seat);
    const links = new Map(
      others.map((seat) => [seat.id, old.get(seat.id) ?? new Link(this, seat)]),
    );
    for (const [seat, link] of old) if (!links.has(seat)) link.close();
    this.gone = [...this.gone, ...old.keys()].filter((seat) => !links.has(seat)).slice(-GONE_KEPT);
    this.peers.value = links;
  }

  #whyNotOn(roster: VoiceCall | undefined): string {
    if (!roster) return NOT_ALLOWED;
    const me = this.#room.observe("me").value?.user;
    return roster.seats.some(({ user }) => user.id === me) ? MOVED : DROPPED;
  }

  #tick(): void {
    const now = performance.now();
    if (now >= this.#stayAt && !this.#staying) void this.#stay(now);
    const links = [...this.peers.value.values()];
    const isCutOff = now - this.#confirmedAt > SEAT_LASTS_MS;
    for (const link of links) {
      link.paused ||= isCutOff;
      link.tick(now);
    }
    this.speaking.value = this.#detector.isSpeaking(now) && isMicOpen() && !isCutOff;
    ducking.value = nextDucking(
      ducking.value,
      links.some((link) => link.isHeard),
    );
  }

  async #stay(now: number): Promise<void> {
    const [links, goneReports] = [this.peers.value, this.#goneReports];
    this.#staying = true;
    this.#stayAt = now + STAY_EVERY_MS;
    try {
      const held = await this.#room.command("voice.stay", { seat: this.seat });
      this.#confirmedAt = now;
      this.#useServers(held);
      // A seat was reported gone meanwhile, so this answer may be stale. Another is already due.
      if (goneReports !== this.#goneReports) return;
      for (const [seat, link] of links) link.paused = !held.seats.includes(seat);
    } catch (error) {
      const reason = error instanceof ApiError ? error.reason : "";
      if (reason === "permission.missing") this.#end(NOT_ALLOWED);
      if (reason === "voice.not_in_call") {
        this.#end(this.#wasOnRoster ? DROPPED : this.#whyNotOn(this.#room.observe("voice").value));
      }
      this.#stayAt = performance.now() + STAY_RETRY_MS;
    } finally {
      this.#staying = false;
    }
  }

  #useServers({ ice_servers }: SeatHeld): void {
    this.iceServers = ice_servers;
    this.hasRelay.value = ice_servers.length > 0;
  }

  #end(reason?: string): void {
    if (this.#lifetime.signal.aborted) return;
    this.#lifetime.abort();
    for (const link of this.peers.value.values()) link.close();
    this.microphone.stop();
    void this.audioContext.close();
    ducking.value = 1;
    // Unlike a frame on the socket, this outlives the page.
    const body = { type: "voice.leave", id: randomId(), seat: this.seat } as const;
    fetch(apiUrl("POST /api/rooms/{room}/commands", { room: this.#room.id, body }), {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      keepalive: true,
    }).catch(() => {});
    this.#onEnded(reason);
  }
}
