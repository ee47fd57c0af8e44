import { Reply } from "lucide-preact";
import { t } from "../language/text.ts";
import { firstCharacters } from "../ui/characters.ts";
import { type Reference, useOriginal } from "./history.ts";
import { withoutSpoilers } from "./spoilers.ts";

const MAX_CHARACTERS = 200;
const MISSING = {
  deleted: t("The message was deleted"),
  gone: t("The message is too old to show"),
  unknown: t("An earlier message"),
};

/** One line of the message that is answered. Give it the message's id as its key. */
export function Quote({ reference, onClick }: { reference: Reference; onClick?(): void }) {
  const original = useOriginal(reference);
  const content = (
    <>
      <Reply size={13} aria-hidden="true" />
      <span class="visually-hidden">{t("In reply to:")} </span>
      {typeof original === "string" ? (
        <i class="truncate">{MISSING[original]}</i>
      ) : (
        <>
          <bdi class="quote-name truncate">{original.user.name}</bdi>{" "}
          <bdi class="truncate">
            {firstCharacters(withoutSpoilers(original.text), MAX_CHARACTERS)}
          </bdi>
        </>
      )}
    </>
  );
  return onClick && original !== "deleted" && original !== "gone" ? (
    <button type="button" class="quote" tabIndex={-1} onClick={onClick}>
      {content}
    </button>
  ) : (
    <p class="quote">{content}</p>
  );
}
