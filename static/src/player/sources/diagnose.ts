// Finds why a link does not play. A media element reports little more than failure, so the same
// address is fetched.
import type { Problem } from "./problems.ts";

const TIMEOUT_MS = 8_000;

export function problemOfStatus(status: number): Problem {
  if (status === 404 || status === 410) return "not-found";
  return status < 500 ? "refused" : "unreachable";
}

/** The reply's headers, if there is one. */
export async function probe(url: string, mode: RequestMode): Promise<Response | undefined> {
  const options = { mode, cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) } as const;
  const response = await fetch(url, options).catch(() => undefined);
  void response?.body?.cancel();
  return response;
}

/**
 * `ifHidden` is the answer when the host responds but lets no other site read the response, and
 * `ifServed` when it serves the address without fault.
 */
export async function diagnose(
  url: string,
  ifHidden: Problem,
  ifServed: Problem,
): Promise<Problem> {
  const response = await probe(url, "cors");
  if (response?.ok) {
    return response.headers.get("Content-Type")?.startsWith("text/html") ? "web-page" : ifServed;
  }
  if (response) return problemOfStatus(response.status);
  if (await probe(url, "no-cors")) return ifHidden;
  return location.protocol === "https:" && /^http:/i.test(url) ? "mixed-content" : "unreachable";
}

export async function diagnoseElement(url: string, error: MediaError | null): Promise<Problem> {
  if (url.startsWith("blob:") || error?.code === MediaError.MEDIA_ERR_DECODE) return "codec";
  if (error?.code === MediaError.MEDIA_ERR_NETWORK) {
    return diagnose(url, "unreachable", "unreachable");
  }
  return diagnose(url, "unexplained", "codec");
}
