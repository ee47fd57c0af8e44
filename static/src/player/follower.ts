// Makes the player follow the room: opens each item's source, and applies the controller's
// decisions. It only ever reads the room. Commands come from gestures alone (see gestures.ts), so
// loading, buffering, reconnecting or a blocked autoplay cannot move anybody else.
import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { api } from "../net/http.ts";
import type { Item, Playback } from "../net/protocol.ts";
import { Backoff } from "../net/retry.ts";
import type { RoomStore } from "../room/store.ts";
import { sourceKind } from "./sources/kind.ts";
import { localCopyFor } from "./sources/local.ts";
import { openSource } from "./sources/open.ts";
import { isTransient, type Problem } from "./sources/problems.ts";
import type { Source, Stage, Status } from "./sources/source.ts";
import { ducking, type Loaded, muted, type PlayerState, volume } from "./state.ts";
import { type ControllerState, INITIAL_STATE, steer } from "./sync/controller.ts";
import { type Anchor, anchorIn, type Goal, goalAt } from "./sync/timeline.ts";
import { startTicker } from "./ticker.ts";
import { isVideoHidden } from "./visibility.ts";

const TICK_MS = 50;
/** A link that gives nothing for this long is said not to answer. */
const STALLED_AFTER_MS = 10_000;
/** Wide enough for a player that can only seek to key frames. */
const READY_WITHIN = 1;
/** In seconds. A room that is held steps back by less. */
const WENT_BACK_BY = 2;

export class Follower {
  readonly #room: RoomStore;
  readonly #player: PlayerState;
  readonly #stage: Stage;
  readonly #attempt = signal(0);
  readonly #source = signal<Source | undefined>(undefined);
  #item: Item | undefined;
  /** The last item that loaded: if that one becomes unreachable, it is worth trying again. */
  #lastLoaded: { media: string; backoff: Backoff } | undefined;
  #state: ControllerState = INITIAL_STATE;
  #anchor: Anchor | undefined;
  #startTimer: ReturnType<typeof setTimeout> | undefined;
  /** When the player last played or received anything, and how far it had got. */
  #progress = { at: 0, mark: "" };
  /** Until a page has played something, Chromium loads nothing while it is hidden. */
  #hasPlayed = false;
  #deferred = false;
  /** Where the room was when the file turned out to be broken there. */
  #brokenAt = -Infinity;

  constructor(room: RoomStore, player: PlayerState, stage: Stage) {
    this.#room = room;
    this.#player = player;
    this.#stage = stage;
  }

  /** Returns the function that stops it. */
  start(): () => void {
    const playback = this.#room.observe("playback");
    const media = computed(() => playback.value?.item?.id);
    const copy = computed(() => localCopyFor(playback.value?.item?.url ?? "")?.file);
    const tick = () => this.#tick();
    const listening = new AbortController();
    const { signal } = listening;
    this.#stage.video.addEventListener("progress", () => this.#progressed(), { signal });
    // A browser may freeze a hidden tab's video, which uses up the controller's seeks.
    document.addEventListener("visibilitychange", () => this.#resetController(), { signal });
    const stops = [
      effect(() => {
        void [media.value, copy.value, this.#attempt.value];
        return untracked(() => this.#open(playback.value?.item ?? undefined));
      }),
      effect(() => {
        const silent = muted.value || this.#player.autoplay.value !== "allowed";
        this.#source.value?.setSound(volume.value * ducking.value, silent);
      }),
      playback.subscribe(tick),
      startTicker(tick, TICK_MS),
      () => clearTimeout(this.#startTimer),
      () => listening.abort(),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }

  retry(): void {
    this.#attempt.value++;
  }

  /** Call from a click, which is what lets a browser play sound. */
  unblock(): void {
    this.#player.autoplay.value = "allowed";
    this.#resetController();
  }

  #resetController(): void {
    this.#state = INITIAL_STATE;
    this.#tick();
  }

  #open(item: Item | undefined): () => void {
    const player = this.#player;
    const lifetime = new AbortController();
    const { signal } = lifetime;
    this.#item = item;
    this.#state = INITIAL_STATE;
    this.#anchor = undefined;
    this.#brokenAt = -Infinity;
    player.replacing.value = false;
    this.#source.value = player.problem.value = undefined;
    player.loaded.value = player.readyFor.value = player.drift.value = undefined;
    player.position.value = player.bufferedUntil.value = 0;
    player.waiting.value = undefined;
    player.subtitles.value = [];
    this.#progressed();
    player.notes.value = player.sounds.value = player.sizes.value = player.chapters.value = [];
    player.video.value = item && sourceKind(item.url) !== "youtube" ? this.#stage.video : null;
    const room = this.#room;
    const playback = room.observe("playback");
    const first = playback.value;
    let opened: Source | undefined;
    if (item && first) {
      void openSource(item.url, {
        ...this.#stage,
        signal,
        player,
        now: () => room.clock.now(),
        goal: () => goalAt(playback.peek() ?? first, room.clock.now()),
        online: () => room.connection.open,
        readFilm: () =>
          api("GET /api/rooms/{room}/media/{media}/film", { room: room.id, media: item.id }),
        uploading: () => this.#uploading(item),
        restarting: () => {
          this.#state = INITIAL_STATE;
          player.problem.value = player.readyFor.value = player.drift.value = undefined;
          // A choice from a menu can bring back a source that had failed.
          this.#source.value = opened;
        },
        failed: (problem) => signal.aborted || this.#failed(problem, signal),
        blocked: () => signal.aborted || this.#blocked(),
        interrupted: () => this.#interrupted(),
      }).then((source) => {
        opened = source;
        const failed = player.problem.value && !isTransient(player.problem.value);
        if (!signal.aborted && !failed) this.#source.value = source;
      });
    }
    return () => lifetime.abort();
  }

  #uploading({ id, url }: Item): boolean {
    if (!url.startsWith("upload:")) return false;
    const uploads = this.#room.observe("uploads").peek();
    return uploads?.unfinished.some(({ media }) => media === id) ?? true;
  }

  #failed(problem: Problem, signal: AbortSignal): void {
    const player = this.#player;
    this.#source.value?.pause();
    this.#source.value = player.readyFor.value = player.drift.value = undefined;
    player.problem.value = problem;
    if (problem === "cut-off" || problem === "damaged") this.#brokenAt = player.roomPosition.peek();
    if (
      problem === "unreachable" &&
      this.#lastLoaded &&
      this.#lastLoaded.media === this.#item?.id
    ) {
      setTimeout(() => signal.aborted || this.retry(), this.#lastLoaded.backoff.failed());
    }
  }

  #blocked(): void {
    const { autoplay } = this.#player;
    autoplay.value = autoplay.value === "allowed" && !muted.value ? "muted" : "blocked";
  }

  /** The picture goes on with the room, but not aloud over a call or from the loudspeaker. */
  #interrupted(): void {
    const { autoplay } = this.#player;
    if (autoplay.value === "allowed" && !muted.value) autoplay.value = "muted";
  }

  #tick(): void {
    const { clock } = this.#room;
    const playback = this.#room.observe("playback").peek();
    if (!playback || playback.media !== this.#item?.id || !clock.trusted) return;
    const source = this.#source.peek();
    const status = source?.read();
    // The player aims for where the room will be when its picture reaches the screen.
    const now = clock.now() + (status?.pictureDelayMs ?? 0);
    const roomGoal = goalAt(playback, now);
    clearTimeout(this.#startTimer);
    if (playback.playing && !roomGoal.playing) this.#startIn(playback.at - now);
    batch(() => {
      if (roomGoal.position < this.#brokenAt - WENT_BACK_BY) this.retry();
      const end = status?.duration ?? playback.item?.duration ?? Infinity;
      this.#player.roomPosition.value = Math.min(roomGoal.position, end);
      this.#watchHost(status);
      if (!source || !status) return;
      const live = status.duration === Infinity && !status.unmeasured;
      const goal = live ? this.#liveGoal(roomGoal, source, status, now) : roomGoal;
      const sought = this.#steer(source, goal, status);
      this.#publish(playback, goal, { ...status, busy: status.busy || sought });
    });
  }

  /** Left to the next tick, a start would be late by up to TICK_MS, which then has to be corrected. */
  #startIn(ms: number): void {
    this.#startTimer = setTimeout(() => this.#tick(), Math.ceil(ms));
  }

  #progressed(mark = this.#progress.mark): void {
    this.#progress = { at: performance.now(), mark };
  }

  /** Browsers and streaming libraries wait for a silent host for minutes, or for ever. */
  #watchHost(status: Status | undefined): void {
    const { problem, autoplay } = this.#player;
    const kind = this.#item && sourceKind(this.#item.url);
    // The server's own films, and YouTube once it has loaded, explain their waits themselves.
    const watched = kind === "youtube" ? !status : kind && kind !== "film" && kind !== "local";
    this.#hasPlayed ||= Boolean(status && !status.paused);
    const deferred = isVideoHidden() && !this.#hasPlayed && !status;
    const waiting = (watched || deferred) && (status?.busy ?? true) && autoplay.value !== "blocked";
    const mark =
      status && status.bufferedUntil > status.position
        ? `${status.bufferedUntil} ${status.position}`
        : "";
    const afresh = !waiting || deferred !== this.#deferred;
    this.#deferred = deferred;
    if (afresh || (mark && mark !== this.#progress.mark)) this.#progressed(mark);
    if (performance.now() - this.#progress.at > STALLED_AFTER_MS) {
      problem.value ??= deferred ? "background" : "stalled";
    } else if (afresh && isTransient(problem.value)) problem.value = undefined;
  }

  #liveGoal(goal: Goal, source: Source, status: Status, now: number): Goal {
    const window = goal.playing ? source.liveWindow() : undefined;
    this.#anchor = window && anchorIn(window, now / 1000, this.#anchor);
    const position = this.#anchor ? this.#anchor.offset + now / 1000 : status.position;
    return { ...goal, key: `${goal.playing} ${this.#anchor?.offset}`, position, rate: 1 };
  }

  /** Returns whether it began a seek. */
  #steer(source: Source, goal: Goal, status: Status): boolean {
    if (goal.playing && this.#player.autoplay.value === "blocked") return false;
    const { state, adjustment } = steer(this.#state, goal, status, performance.now() / 1000);
    this.#state = state;
    if (!adjustment.play && !status.paused) source.pause();
    if (adjustment.playIn !== undefined) this.#startIn(adjustment.playIn * 1000);
    if (adjustment.seek !== undefined) source.seek(adjustment.seek);
    // In WebKitGTK a change of speed is a seek of its own, which would spoil the one for a pause.
    if (adjustment.play) source.setRate(adjustment.rate, goal.rate);
    if (adjustment.play && status.paused) source.play();
    return adjustment.seek !== undefined;
  }

  #publish(playback: Playback, goal: Goal, status: Status): void {
    const player = this.#player;
    const { duration, picture, seekable, origin = 0, missingParts = [] } = status;
    const media = this.#item?.id ?? "";
    const loaded: Loaded = { media, duration, picture, seekable, origin, missingParts };
    if (!status.unmeasured && JSON.stringify(loaded) !== JSON.stringify(player.loaded.value))
      player.loaded.value = loaded;
    if (this.#lastLoaded?.media !== media) this.#lastLoaded = { media, backoff: new Backoff() };
    this.#lastLoaded.backoff.succeeded();

    const drift = status.position - Math.min(goal.position, duration);
    const leftBehind = goal.position > duration + READY_WITHIN;
    const comparable = duration < Infinity ? !leftBehind : this.#anchor?.shared;
    player.position.value = status.position;
    player.bufferedUntil.value = status.bufferedUntil;
    player.drift.value = comparable && !status.busy ? drift : undefined;
    player.readyFor.value = !status.busy && Math.abs(drift) < READY_WITHIN ? playback : undefined;
  }
}
