import { explain } from "../language/refusals.ts";
import type { ErrorFrame } from "./protocol.ts";

type Fields = Omit<ErrorFrame, "type" | "code"> & { code: ErrorFrame["code"] | "offline" };

/**
 * A refusal by the server, or code "offline" if it gave no answer. `message` is only for showing:
 * decide by `code`, `reason` and `params`.
 */
export class ApiError extends Error {
  readonly code: Fields["code"];
  readonly reason: string;
  readonly params: Fields["params"];
  readonly retryable: boolean;
  /** The least time to wait before trying again. A frame has no Retry-After, but says `seconds`. */
  readonly retryAfterMs: number;

  constructor({ code, reason, params, message, retryable }: Fields, retryAfterSeconds?: number) {
    super(explain({ reason, params, message }));
    this.code = code;
    this.reason = reason;
    this.params = params;
    this.retryable = retryable;
    this.retryAfterMs = (retryAfterSeconds ?? Number(params.seconds ?? 1)) * 1000;
  }
}

export function offline(reason: string, message: string, retryAfterSeconds = 0): ApiError {
  const fields = { code: "offline", reason, params: {}, message, retryable: true } as const;
  return new ApiError(fields, retryAfterSeconds);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
