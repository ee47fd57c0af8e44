// Why an item does not play, in words.
import { t } from "../../language/text.ts";

const CONVERT = t(
  "Upload the file, and the server converts it for everyone. Or try another browser.",
);

/** Why an item does not play in this browser, and what to do about it. */
export const PROBLEMS = {
  "not-found": {
    title: t("Video not found"),
    text: t("Its host has nothing at this address. Check the link; it may have expired."),
  },
  refused: {
    title: t("The video's host refused"),
    text: t("It needs a sign-in, or does not allow playback from other sites."),
  },
  unreachable: {
    title: t("The video's host cannot be reached"),
    text: t("It may be down, or on a network that you are not on."),
  },
  "mixed-content": {
    title: t("Blocked as mixed content"),
    text: t(
      "This page is on https and the video on http, which browsers do not allow. Use an https link.",
    ),
  },
  cors: {
    title: t("The stream's host does not allow this site (CORS)"),
    text: t("HLS and DASH play only if their host sends an Access-Control-Allow-Origin header."),
  },
  codec: {
    title: t("This browser cannot play this format or codec"),
    text: CONVERT,
  },
  "cut-off": {
    title: t("This file is cut off"),
    text: t("Its end is missing, as after a download that did not finish. Get a whole copy."),
  },
  damaged: {
    title: t("This file is cut off or damaged here"),
    text: t(
      "It played at first, but this part cannot be read. Seek past it and try again, or get a whole copy.",
    ),
  },
  stalled: {
    title: t("The video's host is not answering"),
    text: t("It may be down, or too slow. The video goes on by itself if it does answer."),
  },
  background: {
    title: t("This browser loads no video in a background tab"),
    text: t("It goes on when the tab is shown."),
  },
  "web-page": {
    title: t("This link is a web page, not a video"),
    text: t("Use a link to the file itself, to an HLS or DASH stream, or to a YouTube video."),
  },
  unexplained: {
    title: t("Not found, or in a format this browser lacks"),
    text: t(
      "The video's host does not let other sites see which. Open the link to find out. If the file is there, it needs converting.",
    ),
  },
  "embedding-off": {
    title: t("This video plays only on YouTube"),
    text: t("Its owner does not allow it on other sites."),
  },
  "youtube-address": {
    title: t("YouTube refused to play this here"),
    text: t(
      "It refuses many videos on a page that is opened by an IP address. Open Matinee by a name, such as localhost on the server itself. If that does not help, the video plays only on YouTube.",
    ),
  },
  "youtube-referrer": {
    title: t("YouTube was not told which site this is (error 153)"),
    text: t(
      "A privacy setting or an extension removes the Referer header. Allow it for this site.",
    ),
  },
  "stale-page": {
    title: t("Part of the player did not load"),
    text: t("The connection dropped, or the server was updated. Reload the page."),
  },
  "needs-copy": {
    title: t("Choose your copy of this file"),
    text: t("Everyone plays it from their own device. Nothing is uploaded."),
  },
};

export interface Described {
  title: string;
  text: string;
  /** The general problem that this is a case of. */
  kind?: keyof typeof PROBLEMS;
  /** Makes the next try play what it can. */
  accept?(): void;
}

/** One of those, or words for one case, such as the server's about a film that it holds. */
export type Problem = keyof typeof PROBLEMS | Described;

export function kindOf(problem: Problem): keyof typeof PROBLEMS | undefined {
  return typeof problem === "string" ? problem : problem.kind;
}

/** A wait, which ends by itself. */
export function isTransient(problem: Problem | undefined): boolean {
  return problem === "stalled" || problem === "background";
}

const CODECS: [id: RegExp, name: string][] = [
  [/^avc/, "H.264"],
  [/^(hev|hvc)/, "HEVC (H.265)"],
  // not translated: a trademark.
  [/^ac-?3/, "Dolby Digital (AC-3)"],
  // not translated: a trademark.
  [/^(eac3|ec-3)/, "Dolby Digital Plus (E-AC-3)"],
];

/** `id` is as a container or a manifest has it. */
export function codecName(id: string): string {
  return CODECS.find(([known]) => known.test(id))?.[1] ?? id.replace(/^[AV]_/, "").toUpperCase();
}

export function problemOfCodec(part: "picture" | "sound", codec?: string): Described {
  const title =
    part === "picture"
      ? codec
        ? t("This browser cannot show the picture, which is {codec}", { codec })
        : t("This browser cannot show the picture")
      : codec
        ? t("This browser cannot play the sound, which is {codec}", { codec })
        : t("This browser cannot play the sound");
  return { kind: "codec", title, text: CONVERT };
}

export function problemOfRefusal({ message }: Error): Problem {
  return { title: t("This film cannot be played"), text: message };
}
