/** A refusal by the server, or code "offline" when it could not be asked. Fit to show. */
export class ApiError extends Error {
  readonly code: string;
  readonly retryable: boolean;

  constructor({ code, message, retryable }: Pick<ApiError, "code" | "message" | "retryable">) {
    super(message);
    this.code = code;
    this.retryable = retryable;
  }
}

export function offline(message: string): ApiError {
  return new ApiError({ code: "offline", message, retryable: true });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
