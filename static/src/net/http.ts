// HTTP calls, typed from the server's OpenAPI document.

import { parseReply } from "../language/markers.ts";
import { t } from "../language/text.ts";
import { ApiError, offline } from "./errors.ts";
import type { Endpoints } from "./protocol.ts";

const TIMEOUT_MS = 30_000;

/** A method and a path, such as "GET /api/rooms/{room}". */
export type Endpoint = keyof Endpoints;
export type Reply<E extends Endpoint> = Endpoints[E]["reply"];
/** The path's parameters by name, with `query` and `body` where the endpoint takes them. */
type Input<E extends Endpoint> = Endpoints[E]["input"];
export type Call<E extends Endpoint> = [
  endpoint: E,
  ...(Record<string, never> extends Input<E>
    ? [input?: Input<E>, signal?: AbortSignal]
    : [input: Input<E>, signal?: AbortSignal]),
];

/** Every address is relative to <base>, so that the client works under any sub-path. */
export function resolve(path: string): URL {
  return new URL(path, document.baseURI);
}

export function apiUrl<E extends Endpoint>(...[endpoint, input]: Call<E>): URL {
  const { query = {}, ...path } = (input ?? {}) as Record<string, unknown> & { query?: object };
  const template = endpoint.slice(endpoint.indexOf("/") + 1);
  const url = resolve(
    template.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(`${path[name]}`)),
  );
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== null) url.searchParams.set(name, value);
  }
  return url;
}

/** A Blob is sent as it is, any other body as JSON. A signal replaces the timeout. Throws only ApiError. */
export async function api<E extends Endpoint>(...call: Call<E>): Promise<Reply<E>> {
  const [endpoint, input, signal] = call as unknown as [E, { body?: object }?, AbortSignal?];
  const body = input?.body;
  const json = body !== undefined && !(body instanceof Blob);
  const response = await send(apiUrl<E>(...call), {
    method: endpoint.slice(0, endpoint.indexOf(" ")),
    headers: json ? { "Content-Type": "application/json" } : {},
    body: json ? JSON.stringify(body) : body,
    signal: signal ?? (body instanceof Blob ? null : AbortSignal.timeout(TIMEOUT_MS)),
  });
  if (response.status === 204) return undefined;
  return response
    .text()
    .then(parseReply)
    .catch(() => Promise.reject(badReply(response)));
}

/** Reads a file at an address that the server gave. Throws only ApiError. */
export async function fetchText(path: string, signal: AbortSignal): Promise<string> {
  const response = await send(resolve(path), { signal });
  return response.text().catch(() => Promise.reject(badReply(response)));
}

/** Throws only ApiError. */
export async function send(url: URL, options: RequestInit): Promise<Response> {
  const response = await fetch(url, options).catch(() => {
    const message = t("The server cannot be reached. Check your connection and try again.");
    throw offline("network.unreachable", message);
  });
  if (response.ok) return response;
  const reply = await response
    .text()
    .then(parseReply)
    .catch(() => undefined);
  throw reply?.type === "error" ? new ApiError(reply, retryAfter(response)) : badReply(response);
}

/** Usually a proxy's own error page. */
function badReply(response: Response): ApiError {
  const message = t("The server is not answering properly (HTTP {status}). Try again soon.", {
    status: response.status,
  });
  return offline("network.bad_reply", message, retryAfter(response));
}

function retryAfter({ headers }: Response): number | undefined {
  return Number(headers.get("Retry-After")) || undefined;
}
