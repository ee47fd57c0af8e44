// What keeps a viewer from seeing the item with the room, as it is reported and as others read it.
import { isolated, t } from "../language/text.ts";
import type { Readiness, Trouble } from "../net/protocol.ts";
import { kindOf, type Problem } from "../player/sources/problems.ts";
import { formatList } from "../ui/format.ts";

const TROUBLES: Record<string, Trouble> = {
  "needs-copy": "no_copy",
  refused: "refused",
  cors: "refused",
  "embedding-off": "refused",
  "not-found": "unreachable",
  unreachable: "unreachable",
  stalled: "unreachable",
  "youtube-address": "refused",
  "youtube-referrer": "refused",
  codec: "format",
  background: "background",
};

export function troubleOf(problem: Problem): Trouble {
  return TROUBLES[kindOf(problem) ?? ""] ?? "other";
}

const WORDS: Record<Trouble, (who: { names: string; count: number }) => string> = {
  buffering: (who) =>
    t("{count, plural, one {{names} is buffering} other {{names} are buffering}}", who),
  no_copy: (who) =>
    t(
      "{count, plural, one {{names} has no copy of the file} other {{names} have no copy of the file}}",
      who,
    ),
  refused: (who) =>
    t(
      "{count, plural, one {{names} was refused by the video's host} other {{names} were refused by the video's host}}",
      who,
    ),
  unreachable: (who) =>
    t(
      "{count, plural, one {{names} cannot reach the video} other {{names} cannot reach the video}}",
      who,
    ),
  format: (who) =>
    t(
      "{count, plural, one {{names} cannot play this format} other {{names} cannot play this format}}",
      who,
    ),
  background: (who) =>
    t(
      "{count, plural, one {{names} has this in a background tab} other {{names} have this in a background tab}}",
      who,
    ),
  other: (who) =>
    t("{count, plural, one {{names} cannot play this} other {{names} cannot play this}}", who),
  one_speed: (who) =>
    t(
      "{count, plural, one {{names} cannot follow this speed in a desktop player} other {{names} cannot follow this speed in desktop players}}",
      who,
    ),
  other_file: (who) =>
    t(
      "{count, plural, one {{names} is playing a different file} other {{names} are playing different files}}",
      who,
    ),
};
/** One's own troubles that this page's player knows nothing of. */
const OWN_WORDS: Partial<Record<Trouble, string>> = {
  one_speed: t("Your desktop player cannot follow this speed"),
  other_file: t("Your desktop player is playing a different file"),
};
export const MAX_NAMES = 3;

/** A few short lines about the others, and about a desktop player of `me`. The page's own says more. */
export function describeTroubles(
  { troubled, troubles }: Pick<Readiness, "troubled" | "troubles">,
  me: string | undefined,
): string[] {
  const others = troubles.filter(({ id }) => id !== me);
  const named = others.slice(0, MAX_NAMES);
  const lines = [...new Set(named.map(({ trouble }) => trouble))].map((kind) => {
    const names = named.filter(({ trouble }) => trouble === kind).map(({ name }) => isolated(name));
    return WORDS[kind]({ names: formatList(names), count: names.length });
  });
  const own = troubles.flatMap(({ id, trouble }) => (id === me && OWN_WORDS[trouble]) || []);
  lines.unshift(...own);
  const rest = troubled - (troubles.length - others.length) - named.length;
  const more = t(
    "{rest, plural, one {# more has trouble playing} other {# more have trouble playing}}",
    { rest },
  );
  return rest > 0 ? [...lines, more] : lines;
}
