// A linked file, or the viewer's own copy. A browser plays what it can of a file and says nothing
// about the rest, so when anything seems to be missing, the file itself is read to find out.
import { t } from "../../language/text.ts";
import { sleep } from "../../net/retry.ts";
import type { Coding, Contents } from "./contents.ts";
import { isCutOff } from "./cutoff.ts";
import { diagnoseElement } from "./diagnose.ts";
import { ElementSource, playAddress } from "./element.ts";
import { measureLength } from "./length.ts";
import { type Found, findMissingParts, isNamedAsFilm, isRadio } from "./missing.ts";
import { inspect, reportMissingPart } from "./partial.ts";
import { type Problem, problemOfCodec } from "./problems.ts";
import type { Source, SourceContext, Status } from "./source.ts";

/** A file that takes longer to read starts playing meanwhile. */
const CHECK_MS = 5_000;
/** In seconds. A header's length may be a little off. */
const ENDS_EARLY_BY = 2;
/** A wait this long may be for bytes that the file does not have. */
const SUSPECT_AFTER_MS = 2_000;
/** For a file that cannot be read, and so may well be sound alone. */
const NO_PICTURE = {
  kind: "codec",
  title: t("This browser finds no picture here"),
  text: t(
    "Its host does not let this page see why. If there should be one, upload the file, and the server converts it for everyone.",
  ),
} as const;

export function openFile(file: string | Blob, context: SourceContext): Source {
  return new FileSource(file, context);
}

class FileSource extends ElementSource {
  readonly #file: string | Blob;
  readonly #context: SourceContext;
  #checked = false;
  /** Where the first frame is. Chromium counts from the file's own timestamps, and others from 0. */
  #origin = 0;
  #sought = false;
  #busySince: number | undefined;
  #suspected = false;
  /** The length in the file's header, and the one measured where it has none. */
  #stated = 0;
  #measured = Infinity;
  /** The link, once it has turned out that the page cannot read it. */
  #unreadable: string | undefined;

  constructor(file: string | Blob, context: SourceContext) {
    super(context);
    this.#file = file;
    this.#context = context;
    const { video, signal } = context;
    const url = typeof file === "string" ? file : URL.createObjectURL(file);
    if (url !== file) signal.addEventListener("abort", () => URL.revokeObjectURL(url));
    playAddress(url, context, () => void this.#explain(url).then(context.failed));
    video.addEventListener("loadeddata", () => this.#loaded(), { signal, once: true });
  }

  override read(): Status | undefined {
    this.#checked ||= this.dormant;
    const status = this.#checked && !this.#context.video.error ? super.read() : undefined;
    if (!status) return undefined;
    if (this.#seemsCutOff(status)) void this.#failIfCutOff();
    const end = status.duration < Infinity ? status.duration : this.#measured;
    return {
      ...status,
      position: Math.max(0, Math.min(status.position, end) - this.#origin),
      duration: end - this.#origin,
      origin: this.#origin,
      bufferedUntil: status.bufferedUntil - this.#origin,
      missingParts: this.#unreadable ? findMissingParts(this.#unreadable, this.#found()) : [],
    };
  }

  override seek(position: number): void {
    this.#sought = true;
    super.seek(position + this.#origin);
  }

  async #loaded(): Promise<void> {
    const { video } = this.#context;
    this.#stated = video.duration;
    if (!this.#sought && video.paused && video.duration < Infinity)
      this.#origin = video.currentTime;
    const whole = Object.values(this.#found()).every(Boolean);
    if (!whole) await Promise.race([this.#check(), sleep(CHECK_MS)]);
    this.#checked = true;
  }

  #found(): Found {
    const { video } = this.#context;
    const length = Math.min(video.duration, this.#measured) < Infinity;
    return { picture: video.videoWidth > 0, sound: hasSound(video), length };
  }

  async #check(): Promise<void> {
    const { video, signal } = this.#context;
    const contents = await inspect(this.#file, signal, video.duration === Infinity);
    if (signal.aborted) return;
    if (!contents)
      return typeof this.#file === "string" ? this.#checkUnread(this.#file) : undefined;
    this.#measured = contents.duration || Infinity;
    const problem = this.#lacking(contents);
    if (problem) reportMissingPart(this.#file, problem, this.#context);
  }

  async #checkUnread(url: string): Promise<void> {
    const found = this.#found();
    // WebKitGTK may list neither part for a moment after it has loaded.
    if (isNamedAsFilm(url) && found.sound && !found.picture) {
      return reportMissingPart(url, NO_PICTURE, this.#context);
    }
    this.#unreadable = url;
    if (found.length || isRadio(url, found)) return;
    this.#measured = await measureLength(url, this.#context.signal);
  }

  #lacking(contents: Contents) {
    const { video } = this.#context;
    const [picture] = contents.pictures;
    const [sound] = contents.sounds;
    if (picture && !video.videoWidth) return problemOfCodec("picture", picture.name);
    const silent = !hasSound(video) && !contents.sounds.some((each) => claims(video, each));
    return sound && silent ? problemOfCodec("sound", sound.name) : undefined;
  }

  #seemsCutOff({ busy, seekable }: Status): boolean {
    const { video, goal } = this.#context;
    this.#busySince = busy && seekable ? (this.#busySince ?? performance.now()) : undefined;
    if (performance.now() - (this.#busySince ?? Infinity) > SUSPECT_AFTER_MS) return true;
    // At a cut, the element may claim to have reached the stated end.
    const left = this.#stated - Math.min(video.currentTime, goal().position);
    return video.ended && left > ENDS_EARLY_BY && left < Infinity;
  }

  async #failIfCutOff(): Promise<void> {
    if (this.#suspected) return;
    this.#suspected = true;
    if (await isCutOff(this.#file)) this.#context.failed("cut-off");
  }

  async #explain(url: string): Promise<Problem> {
    const { video, signal } = this.#context;
    const { error } = video;
    if (await isCutOff(this.#file)) return "cut-off";
    const problem = await diagnoseElement(url, error);
    if (problem !== "codec" && problem !== "unexplained") return problem;
    const [picture] = (await inspect(this.#file, signal))?.pictures ?? [];
    if (picture && !claims(video, picture)) return problemOfCodec("picture", picture.name);
    return this.#checked ? "damaged" : problem;
  }
}

/** Each engine has its own way to tell. */
function hasSound(video: HTMLVideoElement): boolean {
  const { webkitAudioDecodedByteCount, mozHasAudio, audioTracks } = video as {
    webkitAudioDecodedByteCount?: number;
    mozHasAudio?: boolean;
    audioTracks?: { length: number };
  };
  return Boolean(webkitAudioDecodedByteCount || mozHasAudio || audioTracks?.length);
}

function claims(video: HTMLVideoElement, { parameter }: Coding): boolean {
  return ["mp4", "webm"].some((box) => video.canPlayType(`video/${box}; codecs="${parameter}"`));
}
