// YouTube's own player, driven through its iframe API. It reports its position only roughly and
// takes only a few fixed speeds, so it is kept in step by seeking alone.
import { t } from "../../language/text.ts";
import { MAX_YOUTUBE_RATE } from "./kind.ts";
import type { Problem } from "./problems.ts";
import type { Source, SourceContext, Status } from "./source.ts";

declare global {
  interface Window {
    onYouTubeIframeAPIReady?: () => void;
  }
}

const [ENDED, PLAYING, PAUSED, BUFFERING] = [0, 1, 2, 3];
const ERRORS: Record<number, Problem> = {
  2: "not-found",
  5: "codec",
  100: "not-found",
  153: "youtube-referrer",
};
const IP_ADDRESS = /^([\d.]+|\[.*\])$/;
/** The iframe answers by message, so for this long after a call its reports may predate it. */
const MAX_REPLY_MS = 400;
/** A seek that shows no effect for this long is being ignored, as it is during an advert. */
const IGNORED_AFTER_MS = 1_500;
/** In seconds. A seek may land on a key frame nearby. */
const LANDS_WITHIN = 3;
const ADVERT = t("Waiting for YouTube, which may be showing an advert…");
const TOO_FAST = t("YouTube plays at up to {rate}×, so at this speed it falls behind the room.", {
  rate: MAX_YOUTUBE_RATE,
});

let loading: Promise<boolean> | undefined;

function loadApi(): Promise<boolean> {
  loading ??= new Promise((resolve) => {
    const script = document.createElement("script");
    script.src = "https://www.youtube.com/iframe_api";
    script.referrerPolicy = "strict-origin";
    window.onYouTubeIframeAPIReady = () => resolve(true);
    script.onerror = () => {
      loading = undefined;
      script.remove();
      resolve(false);
    };
    document.head.append(script);
  });
  return loading;
}

function createFrame(id: string): HTMLIFrameElement {
  const options = { enablejsapi: "1", controls: "0", disablekb: "1", playsinline: "1", rel: "0" };
  const query = new URLSearchParams({ ...options, origin: location.origin });
  const frame = document.createElement("iframe");
  frame.title = t("YouTube video");
  frame.allow = "autoplay; encrypted-media";
  // YouTube refuses to play for a page that does not say which site it is.
  frame.referrerPolicy = "strict-origin";
  frame.src = `https://www.youtube-nocookie.com/embed/${id}?${query}`;
  return frame;
}

export async function openYouTube(id: string, context: SourceContext): Promise<Source | undefined> {
  if (!(await loadApi())) return void context.failed("unreachable");
  if (context.signal.aborted) return undefined;
  const frame = context.embed.appendChild(createFrame(id));
  return new Promise((resolve) => {
    let source: YouTubeSource | undefined;
    const refusal = IP_ADDRESS.test(location.hostname) ? "youtube-address" : "embedding-off";
    const events = {
      onReady: () => {
        source = new YouTubeSource(player, frame, context);
        resolve(source);
      },
      onStateChange: ({ data }: { data: number }) => source?.changed(data),
      onError: ({ data }: { data: number }) => context.failed(ERRORS[data] ?? refusal),
      onAutoplayBlocked: context.blocked,
    };
    const player: YT.Player = new YT.Player(frame, { events });
    context.signal.addEventListener("abort", () => {
      player.destroy();
      frame.remove();
    });
  });
}

class YouTubeSource implements Source {
  readonly #player: YT.Player;
  readonly #frame: HTMLIFrameElement;
  readonly #context: SourceContext;
  #soughtAt = -Infinity;
  #startedAt = -Infinity;
  #pausedAt = -Infinity;
  #rate = 1;
  /** The greatest so far, since an advert may give its own. */
  #length = 0;
  /** A seek after which the video has not yet been seen to play. */
  #seek: { target: number; lastRead?: number; since: number; ignored?: boolean } | undefined;

  constructor(player: YT.Player, frame: HTMLIFrameElement, context: SourceContext) {
    this.#player = player;
    this.#frame = frame;
    this.#context = context;
  }

  read(): Status {
    const player = this.#player;
    const state: number = player.getPlayerState();
    const length = Math.max(this.#length, player.getDuration() || 0);
    this.#length = length;
    const live = (player.getVideoData() as { isLive?: boolean } | undefined)?.isLive;
    const position = player.getCurrentTime();
    const seeking = performance.now() - this.#soughtAt < MAX_REPLY_MS;
    if (!seeking) this.#followSeek(state, position);
    return {
      position: state === ENDED && length && !seeking ? length : position,
      duration: live || !length ? Infinity : length,
      // Some videos have no length until they start.
      unmeasured: !live && !length,
      paused: state !== PLAYING && state !== BUFFERING,
      busy: state === BUFFERING || seeking || this.#seek !== undefined,
      steerable: false,
      bufferedUntil: player.getVideoLoadedFraction() * length,
      picture: true,
      seekable: true,
    };
  }

  /**
   * The API does not tell of adverts. So a seek is repeated here until the video plays from it,
   * and the follower, which allows only a few seeks, then starts afresh.
   */
  #followSeek(state: number, position: number): void {
    const seek = this.#seek;
    if (!seek) return;
    const { goal, player, restarting } = this.#context;
    const now = performance.now();
    const near = Math.abs(position - seek.target) < LANDS_WITHIN;
    const moving = state === PLAYING && position > (seek.lastRead ?? Infinity);
    seek.lastRead = near ? position : undefined;
    if ((near && moving) || state === ENDED || !goal().playing) {
      this.#seek = player.waiting.value = undefined;
      if (seek.ignored) restarting();
    } else if (state === BUFFERING) seek.since = now;
    else if (now - seek.since > IGNORED_AFTER_MS) {
      player.waiting.value = ADVERT;
      this.#seek = { target: goal().position, since: now, ignored: true };
      this.#player.seekTo(this.#seek.target, true);
    }
  }

  /** Passes on a click on YouTube's own picture, which has then taken the focus. */
  changed(state: number): void {
    const { goal, player } = this.#context;
    const clicked = document.activeElement === this.#frame && navigator.userActivation?.isActive;
    const starting = state === PLAYING || state === BUFFERING;
    const orderedAt = starting ? Math.max(this.#soughtAt, this.#startedAt) : this.#pausedAt;
    if (!clicked || this.#seek || performance.now() - orderedAt < MAX_REPLY_MS) return;
    if (starting && !goal().playing) player.pressed.value = "play";
    else if (state === PAUSED && goal().playing) player.pressed.value = "pause";
    // One click counts once, and the keys are the room's again.
    this.#frame.blur();
  }

  liveWindow(): undefined {}

  play(): void {
    if (performance.now() - this.#startedAt < MAX_REPLY_MS) return;
    this.#startedAt = performance.now();
    this.#player.playVideo();
  }

  pause(): void {
    this.#pausedAt = performance.now();
    this.#player.pauseVideo();
  }

  seek(position: number): void {
    this.#soughtAt = performance.now();
    this.#seek = { ...this.#seek, target: position, lastRead: undefined, since: this.#soughtAt };
    this.#player.seekTo(position, true);
  }

  setRate(rate: number): void {
    if (rate === this.#rate) return;
    this.#rate = rate;
    this.#player.setPlaybackRate(rate);
    this.#context.player.notes.value = rate > MAX_YOUTUBE_RATE ? [TOO_FAST] : [];
  }

  setSound(volume: number, muted: boolean): void {
    this.#player.setVolume(volume * 100);
    if (muted) this.#player.mute();
    else this.#player.unMute();
  }
}
