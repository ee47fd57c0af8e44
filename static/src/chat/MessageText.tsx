import { useSignal } from "@preact/signals";
import { EyeOff } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import type { ChatMessage, Person } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { piecesOf } from "./links.ts";
import { mentionsIn } from "./mentions.ts";
import { knownPeople } from "./people.ts";
import { SeekLink } from "./SeekLink.tsx";
import { partsOf } from "./spoilers.ts";
import { timesIn } from "./times.ts";

/** A longer message is folded, so that it does not push all others out of view. */
const MAX_LINES = 8;
const MAX_LENGTH = 500;

/** Without a `message`, mentions and times stay plain. */
export function MessageText({ text, message }: { text: string; message?: ChatMessage }) {
  const content = useContent(text, message);
  const open = useSignal(false);
  const long = text.length > MAX_LENGTH || text.split("\n").length > MAX_LINES;
  return (
    <>
      <p class="message-text" dir="auto" data-folded={long && !open.value}>
        {content}
      </p>
      {long && (
        <button
          type="button"
          class="message-fold"
          aria-expanded={open.value}
          aria-live="off"
          onClick={() => (open.value = !open.value)}
        >
          {open.value ? t("Show less") : t("Show all")}
        </button>
      )}
    </>
  );
}

/** Spoilers hold links, and the rest holds mentions, and what is left of that holds times. */
function useContent(text: string, message?: ChatMessage): ComponentChildren {
  const room = useRoom();
  return useMemo(() => {
    const ids = message?.mentions ?? [];
    const people = ids.length ? knownPeople(room).filter(({ id }) => ids.includes(id)) : [];
    const plain = (text: string) => (message ? withMentions(text, people, message) : text);
    return partsOf(text).map(({ text, spoiler }, place) =>
      spoiler ? <Spoiler key={place}>{withLinks(text, plain)}</Spoiler> : withLinks(text, plain),
    );
  }, [text, message]);
}

function withLinks(text: string, plain: (text: string) => ComponentChildren): ComponentChildren {
  return piecesOf(text).map(({ text, href }, place) =>
    href ? (
      <a key={place} href={href} dir="ltr" target="_blank" rel="noreferrer nofollow ugc">
        {text}
      </a>
    ) : (
      plain(text)
    ),
  );
}

function withMentions(text: string, people: Person[], message: ChatMessage): ComponentChildren {
  return mentionsIn(text, people).map(({ text, person }, place) =>
    person ? (
      <bdi key={place} class="mention">
        {text}
      </bdi>
    ) : (
      timesIn(text).map(({ text, seconds }, place) =>
        seconds === undefined ? text : <SeekLink key={place} {...{ text, seconds, message }} />,
      )
    ),
  );
}

/** Its text is not in the page until it is revealed, so nothing can read it out, find it or copy it. */
function Spoiler({ children }: { children: ComponentChildren }) {
  const revealed = useSignal(false);
  const shown = useRef<HTMLElement>(null);
  // The button had the focus, and is gone.
  useLayoutEffect(() => shown.current?.focus({ preventScroll: true }), [revealed.value]);
  return revealed.value ? (
    <span ref={shown} class="spoiler" tabIndex={-1}>
      {children}
    </span>
  ) : (
    <button
      type="button"
      class="spoiler"
      dir="auto"
      aria-label={t("Show spoiler")}
      onClick={() => (revealed.value = true)}
    >
      <EyeOff size={13} aria-hidden="true" />
      {t("Spoiler")}
    </button>
  );
}
