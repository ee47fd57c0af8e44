// Sorts out the files that someone chose: which are films, and whose subtitles the others are.
import { t } from "../language/text.ts";
import { lastCharacters } from "../ui/characters.ts";
import { formatFixed } from "../ui/format.ts";

export interface ChosenFilm {
  file: File;
  subtitles: File[];
}

export interface Sorted {
  /** In natural order. */
  films: ChosenFilm[];
  /** Those that belong to none of the films. */
  subtitles: File[];
  /** What lay beside the films in their folder, such as a poster. */
  others: File[];
}

const SUBTITLES = /\.(srt|vtt|ass|ssa|sub)$/i;
const OTHER = /^\.[^.]|\.(nfo|txt|jpe?g|png|webp|xml|db|ini|url|sfv|m3u8?|idx|sup)$/i;
const EPISODE = /(?<![a-z\d])(?:s(\d+)[ ._]?e|(\d{1,2})x)(\d{1,3})(?!\d)/i;
const natural = new Intl.Collator(undefined, { numeric: true });

export function sortFiles(chosen: readonly File[]): Sorted {
  const files = chosen.toSorted((a, b) => natural.compare(stem(a), stem(b)));
  // Beside an .idx, a .sub holds pictures.
  const pictures = files.map(({ name }) => /(.*)\.idx$/i.exec(name)?.[1]?.concat(".sub"));
  const others = files.filter(({ name }) => OTHER.test(name) || pictures.includes(name));
  const rest = files.filter((file) => !others.includes(file));
  const films = rest
    .filter(({ name }) => !SUBTITLES.test(name))
    .map((file): ChosenFilm => ({ file, subtitles: [] }));
  const subtitles: File[] = [];
  for (const file of rest.filter(({ name }) => SUBTITLES.test(name))) {
    (filmOf(file, films)?.subtitles ?? subtitles).push(file);
  }
  return { films, subtitles, others };
}

/** The only film, or the one with the longest name that begins theirs, or the same episode. */
function filmOf(subtitles: File, films: ChosenFilm[]): ChosenFilm | undefined {
  if (films.length === 1) return films[0];
  const named = films.filter(({ file }) => isNamedAfter(subtitles, file));
  const episode = episodeOf(subtitles);
  return (
    named.sort((a, b) => stem(b.file).length - stem(a.file).length)[0] ??
    films.find(({ file }) => episode && episodeOf(file) === episode)
  );
}

function isNamedAfter(subtitles: File, film: File): boolean {
  const [own, start] = [stem(subtitles).toLowerCase(), stem(film).toLowerCase()];
  return own.startsWith(start) && /^($|[ ._-])/.test(own.slice(start.length));
}

function episodeOf({ name }: File): string | undefined {
  const found = EPISODE.exec(name);
  return found ? `${Number(found[1] ?? found[2])}x${Number(found[3])}` : undefined;
}

function stem({ name }: File): string {
  return name.normalize().replace(/\.[^.]*$/, "");
}

export const MAX_LABEL_LENGTH = 100;

/** For a subtitle file's track. The end of a name, as in Film.en.forced, gives it its language. */
export function labelOf(file: File): string {
  return lastCharacters(stem(file), MAX_LABEL_LENGTH);
}

/** As on the server. Checked here too, since a film picked by mistake would be sent whole. */
const MAX_SUBTITLE_BYTES = 4 * 2 ** 20;

export function requireSubtitleSize(file: File): void {
  if (file.size > MAX_SUBTITLE_BYTES) {
    throw new Error(t("A subtitle file may be at most 4 MiB. Check that this is the right file."));
  }
}

export function formatSize(bytes: number): string {
  const mib = bytes / 2 ** 20;
  return mib >= 1024
    ? t("{size} GiB", { size: formatFixed(mib / 1024, 2) })
    : t("{size} MiB", { size: formatFixed(mib, 1) });
}
