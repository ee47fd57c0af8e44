// Plays a film that the server holds. It picks a variant, and starts afresh on another when
// the viewer chooses, when one fails, or when one keeps stalling. The room sees none of that.
import { t } from "../../language/text.ts";
import type { ApiError } from "../../net/errors.ts";
import { resolve } from "../../net/http.ts";
import type { AudioTrack, FilmInfo } from "../../net/protocol.ts";
import { Backoff, retry, sleep } from "../../net/retry.ts";
import { ElementSource, playAddress } from "../sources/element.ts";
import { isTransient, problemOfRefusal } from "../sources/problems.ts";
import type { Source, SourceContext, Status } from "../sources/source.ts";
import { type Choice, preferredSize, preferredSound } from "../state.ts";
import { findSound, lines, soundLabels, type WantedSize, wantedSound } from "../tracks.ts";
import { isVideoHidden } from "../visibility.ts";
import { Downloads } from "./downloads.ts";
import { type Cause, Stalls } from "./stalls.ts";
import {
  findVariant,
  isTranscoded,
  playableVariants,
  smallerVariant,
  type Variant,
} from "./variants.ts";

const WATCH_MS = 250;
/** In seconds. A shorter wait needs no reason. */
const EXPLAIN_AFTER = 1;
/** In seconds. Once the room is this far away, what the server has not sent is no longer wanted. */
const LEFT_BEHIND = 10;
/** In seconds. With no picture and nothing being fetched for this long, the browser or hls.js is stuck. */
const STUCK_AFTER = 5;

const UPLOADING = t("This part is still uploading…");
const PREPARING = t("The server is preparing this film…");

const Streams = globalThis.ManagedMediaSource ?? globalThis.MediaSource;

declare global {
  var ManagedMediaSource: typeof MediaSource | undefined;
}

/** One attempt to play one variant. */
interface Attempt {
  variant: Variant;
  source: Source;
  /** Absent where the browser does the fetching. */
  downloads?: Downloads;
  /** The last position that it was sent to or reached. */
  position: number;
  stalls: Stalls;
}

export class FilmSource implements Source {
  readonly #context: SourceContext;
  readonly #backoff = new Backoff();
  /** The ids of variants that this browser claimed to play, and did not. */
  readonly #broken = new Set<string>();
  #lifetime = new AbortController();
  #attempt: Attempt | undefined;
  /** The stream that the viewer picked for this item. It may be one that is not remembered. */
  #stream: number | undefined;
  /** Where Auto has dropped to, and why. */
  #dropped: { id: string; note: string } | undefined;
  #film: FilmInfo | undefined;
  #volume: [level: number, muted: boolean] = [1, true];
  /** In seconds, over all attempts. */
  #stalledFor = 0;
  /** Seconds stalled with nothing being fetched, and the limit, which doubles at each restart. */
  #idle = { seconds: 0, limit: STUCK_AFTER };

  constructor(context: SourceContext) {
    this.#context = context;
    const timer = setInterval(() => this.#watch(), WATCH_MS);
    context.signal.addEventListener("abort", () => {
      clearInterval(timer);
      this.#stop();
    });
    void this.#load();
  }

  read(): Status | undefined {
    const status = this.#attempt?.source.read();
    if (!status || !this.#film) return undefined;
    // A rendition may end a moment before or after the film.
    const { duration } = this.#film;
    const position = status.position < status.duration ? status.position : duration;
    return { ...status, duration, position: Math.min(position, duration) };
  }

  liveWindow(): undefined {}

  play(): void {
    this.#attempt?.source.play();
  }

  pause(): void {
    this.#attempt?.source.pause();
  }

  seek(position: number): void {
    this.#attempt?.source.seek(position);
  }

  setRate(rate: number, roomRate: number): void {
    this.#attempt?.source.setRate(rate, roomRate);
  }

  setSound(volume: number, muted: boolean): void {
    this.#volume = [volume, muted];
    this.#attempt?.source.setSound(volume, muted);
  }

  /** Ends whatever was under way, and returns the signal for what comes next. */
  #stop(): AbortSignal {
    this.#lifetime.abort();
    this.#lifetime = new AbortController();
    this.#attempt = undefined;
    return this.#lifetime.signal;
  }

  #restart(): AbortSignal {
    this.#context.restarting();
    return this.#stop();
  }

  /** `suspect` has just failed. It counts as broken unless the server was down or the file changed. */
  async #load(suspect?: Variant): Promise<void> {
    const { readFilm, player } = this.#context;
    const signal = this.#restart();
    let blame = suspect;
    const onRetry = (error: ApiError) => {
      blame = undefined;
      player.waiting.value = describeWait(error);
    };
    if (this.#film) await sleep(this.#backoff.failed());
    if (signal.aborted) return;
    const film = await retry(readFilm, { signal, onRetry }).catch((error: ApiError) => {
      if (!signal.aborted) this.#refused(error);
    });
    if (!film || signal.aborted) return;
    if (film.edition !== this.#film?.edition) this.#broken.clear();
    else if (blame) this.#broken.add(blame.id);
    this.#film = film;
    player.chapters.value = film.chapters;
    await this.#open(film);
  }

  async #open(film: FilmInfo): Promise<void> {
    const context = { ...this.#context, signal: this.#restart() };
    const { signal, video } = context;
    const sound =
      film.audio.find((each) => each.stream === this.#stream) ??
      findSound(film.audio, preferredSound.value) ??
      film.audio[0];
    const variants = this.#variants(film, sound);
    const variant =
      variants.find((each) => each.id === this.#dropped?.id) ??
      findVariant(variants, preferredSize.value);
    if (!variant) return context.failed("codec");
    this.#present(film, sound, variants, variant);

    const url = resolve(variant.url).href;
    const position = Math.min(context.goal().position, film.duration);
    const broke = (blame = true) => signal.aborted || void this.#load(blame ? variant : undefined);
    let downloads: Downloads | undefined;
    if (variant.kind === "file" || !Streams) {
      playAddress(url, context, () => broke(video.error?.code !== MediaError.MEDIA_ERR_NETWORK));
    } else {
      const library = await import("../sources/hls.ts").catch(() => undefined);
      if (signal.aborted) return;
      if (!library) return context.failed("stale-page");
      downloads = new Downloads((error) => this.#refused(error));
      library.playRendition(url, context, { position, downloads, broke });
    }
    this.#attempt = {
      variant,
      source: new ElementSource(context),
      downloads,
      position,
      stalls: new Stalls(),
    };
    this.setSound(...this.#volume);
  }

  #variants(film: FilmInfo, sound: AudioTrack | undefined): Variant[] {
    const { video, uploading } = this.#context;
    const variants = playableVariants(film, sound, {
      // A browser gives up on a file whose next bytes are long in coming.
      playsFile: (type) => !uploading() && video.canPlayType(type) !== "",
      playsCodec: (codec) => {
        const type = `video/mp4; codecs="${codec}"`;
        return Streams ? Streams.isTypeSupported(type) : video.canPlayType(type) !== "";
      },
    });
    return variants.filter((variant) => !this.#broken.has(variant.id));
  }

  #refused(error: ApiError): void {
    if (error.reason === "film.changed") return void this.#load();
    this.#stop();
    this.#context.failed(problemOfRefusal(error));
  }

  /** Fills the menus, and says what is special about this picture. */
  #present(
    film: FilmInfo,
    sound: AudioTrack | undefined,
    variants: Variant[],
    variant: Variant,
  ): void {
    const { player } = this.#context;
    const labels = soundLabels(film.audio);
    player.sounds.value = film.audio.map((track, index) => ({
      label: labels[index] ?? "",
      chosen: track === sound,
      choose: () => {
        this.#stream = track.stream;
        preferredSound.value = wantedSound(track);
        void this.#open(film);
      },
    }));

    const auto = preferredSize.value === "auto";
    const size = (label: string, wanted: WantedSize, chosen: boolean): Choice => ({
      label,
      chosen,
      choose: () => {
        preferredSize.value = wanted;
        this.#dropped = undefined;
        if (findVariant(variants, wanted) === variant)
          this.#present(film, sound, variants, variant);
        else void this.#open(film);
      },
    });
    const original = variants.find((each) => !isTranscoded(each));
    const fixed = [...(original ? [original] : []), ...variants.filter(isTranscoded)].map((each) =>
      isTranscoded(each)
        ? size(`${lines(each)}p`, lines(each), !auto && each === variant)
        : size(
            t("Original ({lines}p)", { lines: lines(each) }),
            "original",
            !auto && !isTranscoded(variant),
          ),
    );
    const automatic = size(
      auto ? t("Auto ({lines}p)", { lines: lines(variant) }) : t("Auto"),
      "auto",
      auto,
    );
    player.sizes.value = fixed.length > 1 ? [automatic, ...fixed] : [];
    player.notes.value = [this.#dropped?.note ?? [], hdrNote(variant, variants) ?? []].flat();
  }

  /** Acts on a picture that does not come. */
  #watch(): void {
    const { player, goal, uploading, online } = this.#context;
    const [attempt, film] = [this.#attempt, this.#film];
    if (!attempt || !film) return;
    const { variant, downloads, stalls } = attempt;
    const status = this.read();
    // Some browsers play the sound of a file whose picture they cannot decode.
    if (status && !status.busy && film.video && !status.picture) return void this.#load(variant);
    attempt.position = status?.position ?? attempt.position;

    const room = goal();
    const stalled = !status || status.busy;
    const error = stalled ? downloads?.error : undefined;
    const held = stalled && Boolean(downloads?.unanswered);
    const deferred = !status && isVideoHidden();
    // A smaller picture would not help with these.
    const excused =
      !online() ||
      deferred ||
      (held && uploading()) ||
      (error && error.reason !== "film.not_ready");
    const cause = !downloads || downloads.flowing ? "link" : held ? "server" : undefined;
    stalls.note(room.key, stalled && !excused ? cause : undefined, WATCH_MS / 1000);
    this.#stalledFor = stalled ? this.#stalledFor + WATCH_MS / 1000 : 0;
    if (!stalled) this.#backoff.succeeded();

    if (error && !error.retryable) player.problem.value ??= problemOfRefusal(error);
    // The follower ends the waits that it reports.
    else if (!isTransient(player.problem.value)) player.problem.value = undefined;
    const reason = error ? describeWait(error) : uploading() ? UPLOADING : PREPARING;
    player.waiting.value = held && this.#stalledFor > EXPLAIN_AFTER ? reason : undefined;

    const distance = Math.abs(Math.min(room.position, film.duration) - attempt.position);
    if (stalls.verdict && this.#drop(film, attempt, stalls.verdict)) return;
    const stuck = this.#isStuck(stalled, downloads);
    if (online() && (stuck || (held && distance > LEFT_BEHIND))) void this.#open(film);
  }

  #isStuck(stalled: boolean, downloads: Downloads | undefined): boolean {
    const idle = this.#idle;
    const fetching = !downloads || downloads.unanswered || downloads.flowing;
    // A hidden tab may load nothing until it is shown.
    idle.seconds = stalled && !fetching && !isVideoHidden() ? idle.seconds + WATCH_MS / 1000 : 0;
    if (!stalled) idle.limit = STUCK_AFTER;
    if (idle.seconds < idle.limit) return false;
    this.#idle = { seconds: 0, limit: 2 * idle.limit };
    return true;
  }

  /** Returns whether it went to a smaller picture. */
  #drop(film: FilmInfo, { variant, downloads }: Attempt, cause: Cause): boolean {
    // A server that is slow to copy would be slower still to transcode.
    if (preferredSize.value !== "auto" || (cause === "server" && !isTranscoded(variant)))
      return false;
    const linkRate = cause === "link" ? downloads?.linkRate : undefined;
    const smaller = smallerVariant(this.#variants(film, undefined), variant, linkRate);
    if (!smaller) return false;
    const now = { lines: lines(smaller) };
    const note =
      cause === "link"
        ? t(
            "Your connection is too slow for a larger picture, so you are watching at {lines}p.",
            now,
          )
        : t("The server is too slow for a larger picture, so you are watching at {lines}p.", now);
    this.#dropped = { id: smaller.id, note };
    void this.#open(film);
    return true;
  }
}

function describeWait({ reason, code, message }: ApiError): string {
  if (reason === "film.not_arrived") return UPLOADING;
  if (reason === "film.not_ready") return PREPARING;
  return code === "offline" ? t("Waiting for the server…") : message;
}

function hdrNote(variant: Variant, variants: Variant[]): string | undefined {
  if (!variant.hdr) return undefined;
  if (isTranscoded(variant))
    return t("This film is HDR of a kind that cannot be converted, so its colours are off.");
  if (matchMedia("(dynamic-range: high)").matches) return undefined;
  const converted = variants.find((each) => !each.hdr);
  if (!converted) return t("This film is HDR and your screen is not, so its colours may be off.");
  return t(
    "This film is HDR and your screen is not, so its colours may be off. If so, choose {lines}p under Sound and picture.",
    { lines: lines(converted) },
  );
}
