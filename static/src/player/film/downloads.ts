// Fetches the pieces of one rendition. It retries without limit, and records why each is pending.
import { t } from "../../language/text.ts";
import { type ApiError, offline } from "../../net/errors.ts";
import { send } from "../../net/http.ts";
import { retry } from "../../net/retry.ts";

/** The server answers within 50 s, even if only to say "not yet". */
const MAX_SILENCE_MS = 60_000;
/** Faults of one segment, which leave the others playable. */
const DAMAGE = ["film.damaged", "film.crashed", "film.too_demanding"];

interface Pending {
  /** Why the server has not sent it so far. */
  error?: ApiError;
  /** When its bytes began to come. */
  since?: number;
  bytes: number;
}

export class Downloads {
  readonly #pending = new Set<Pending>();
  readonly #refused: (error: ApiError) => void;
  #latest: { bytes: number; ms: number }[] = [];

  /** After `refused`, nothing more should be asked for. */
  constructor(refused: (error: ApiError) => void) {
    this.#refused = refused;
  }

  /** Whether the server has yet to start on its reply to something. */
  get unanswered(): boolean {
    return [...this.#pending].some((each) => each.since === undefined);
  }

  /** Whether bytes are on their way. */
  get flowing(): boolean {
    return [...this.#pending].some((each) => each.since !== undefined);
  }

  /** Not retryable if it is a damaged segment, which is held until the player goes elsewhere. */
  get error(): ApiError | undefined {
    const errors = [...this.#pending].flatMap((each) => each.error ?? []);
    return errors.find((each) => !each.retryable) ?? errors[0];
  }

  /** In bits a second, over the latest transfers. Time that the server took is left out. */
  get linkRate(): number {
    const now = performance.now();
    const running = [...this.#pending].map(({ bytes, since = now }) => ({
      bytes,
      ms: now - since,
    }));
    const all = [...this.#latest, ...running];
    const ms = all.reduce((sum, each) => sum + each.ms, 0);
    return ms ? (8000 * all.reduce((sum, each) => sum + each.bytes, 0)) / ms : Infinity;
  }

  /** Undefined if it cannot be had. It counts as pending until then, or until `signal` aborts. */
  async get(url: string, signal: AbortSignal): Promise<ArrayBuffer | undefined> {
    const pending: Pending = { bytes: 0 };
    this.#pending.add(pending);
    signal.addEventListener("abort", () => this.#pending.delete(pending));
    const note = (error: ApiError) => Object.assign(pending, { error, since: undefined, bytes: 0 });
    try {
      const data = await retry(() => receive(url, pending, signal), { signal, onRetry: note });
      const transfer = { bytes: pending.bytes, ms: performance.now() - (pending.since ?? 0) };
      this.#latest = [...this.#latest.slice(-3), transfer];
      this.#pending.delete(pending);
      return data;
    } catch (error) {
      const refusal = note(error as ApiError).error;
      if (!signal.aborted && !DAMAGE.includes(refusal.reason)) this.#refused(refusal);
    }
  }
}

async function receive(url: string, pending: Pending, signal: AbortSignal): Promise<ArrayBuffer> {
  const attempt = new AbortController();
  const abort = () => attempt.abort();
  signal.addEventListener("abort", abort, { signal: attempt.signal });
  let silence = setTimeout(abort, MAX_SILENCE_MS);
  try {
    const { body } = await send(new URL(url), { signal: attempt.signal });
    pending.error = undefined;
    pending.since = performance.now();
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, next) {
        clearTimeout(silence);
        silence = setTimeout(abort, MAX_SILENCE_MS);
        pending.bytes += chunk.length;
        next.enqueue(chunk);
      },
    });
    return await new Response(body?.pipeThrough(counter)).arrayBuffer().catch(() => {
      throw offline("network.unreachable", t("The connection to the server was lost."));
    });
  } finally {
    clearTimeout(silence);
    abort();
  }
}
