import { t } from "../../language/text.ts";

export type SourceKind = "file" | "hls" | "dash" | "youtube" | "local" | "film";

export const MAX_YOUTUBE_RATE = 2;

const FILM_ORIGINS: Record<string, string> = { "library:": t("Library"), "upload:": t("Uploaded") };
const YOUTUBE_HOST =
  /^(www\.|m\.|music\.|studio\.)?(youtube\.com|youtube-nocookie\.com|youtu\.be)$/;

export function youtubeId(url: string): string | undefined {
  const { hostname, pathname, searchParams } = new URL(url);
  if (!YOUTUBE_HOST.test(hostname)) return undefined;
  const inPath =
    hostname === "youtu.be" ? /^\/([^/]+)/ : /^\/(?:embed|shorts|live|video|v)\/([^/]+)/;
  const id = inPath.exec(pathname)?.[1] ?? searchParams.get("v") ?? "";
  return /^[\w-]{11}$/.test(id) ? id : undefined;
}

function parse(url: string): URL | undefined {
  try {
    return new URL(url);
  } catch {
    return undefined;
  }
}

export function sourceKind(url: string): SourceKind {
  const parsed = parse(url);
  if (!parsed) return "file";
  if (parsed.protocol === "local:") return "local";
  if (Object.hasOwn(FILM_ORIGINS, parsed.protocol)) return "film";
  if (youtubeId(url)) return "youtube";
  // Some hosts name the format only in the query, or in a path segment's parameters.
  const rest = parsed.pathname + parsed.search;
  if (/[.=]m3u8(?![\w.])/i.test(rest)) return "hls";
  return /[.=]mpd(?![\w.])/i.test(rest) ? "dash" : "file";
}

/** A few words on where an item comes from. */
export function describeSource(url: string): string {
  const kind = sourceKind(url);
  if (kind === "local") return t("Everyone's own copy");
  if (kind === "film") return FILM_ORIGINS[new URL(url).protocol] ?? "";
  return kind === "youtube" ? "YouTube" : (parse(url)?.host ?? "");
}
