import { useSignal } from "@preact/signals";
import { EyeOff, SendHorizontal, X } from "lucide-preact";
import type { RefObject } from "preact";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { isComposing } from "../ui/keyboard.ts";
import { EmojiPicker } from "./EmojiPicker.tsx";
import { useChatFeed } from "./feed.ts";
import { isSendKey } from "./keyboard.ts";
import { Muted } from "./Muted.tsx";
import { searchAt } from "./mentions.ts";
import { TOO_SOON, useOutbox } from "./outbox.ts";
import { Quote } from "./Quote.tsx";
import { type Selected, toggleSpoiler } from "./spoilers.ts";
import { useAnnounceTyping } from "./Typists.tsx";
import { useSuggestions } from "./useSuggestions.tsx";

/** The server's limit. A far longer frame would get no refusal, but a closed socket. */
const MAX_LENGTH = 4_000;

interface ComposerProps {
  box: RefObject<HTMLTextAreaElement | null>;
  onSend(): void;
}

/** The focus stays in the box, and a phone's keyboard stays up. */
function keepFocus(event: Event): void {
  event.preventDefault();
}

export function Composer(props: ComposerProps) {
  return useRoom().can("chat.send") ? <Form {...props} /> : <Muted />;
}

function Form({ box, onSend }: ComposerProps) {
  const { clock } = useRoom();
  const feed = useChatFeed();
  const outbox = useOutbox();
  const { draft, reply, refusal } = outbox;
  const announceTyping = useAnnounceTyping();
  /** What follows the "@" before the caret. */
  const search = useSignal<string | undefined>(undefined);
  const noteCaret = () => {
    const { text, start, end } = selected();
    search.value = start === end ? searchAt(text, start) : undefined;
  };
  const selected = (): Selected => ({
    text: draft.value,
    start: box.current?.selectionStart ?? 0,
    end: box.current?.selectionEnd ?? 0,
  });
  const write = ({ text, start, end }: Selected) => {
    if (!box.current) return;
    box.current.value = draft.value = text;
    box.current.setSelectionRange(start, end);
    box.current.focus();
    search.value = undefined;
  };
  /** In place of the selection, and of `back` characters before it. */
  const insert = (added: string, back = 0) => {
    const { text, start, end } = selected();
    const head = text.slice(0, start - back) + added;
    write({ text: head + text.slice(end), start: head.length, end: head.length });
  };
  const suggestions = useSuggestions(search.value, (person) => {
    outbox.chosen.value = [...outbox.chosen.value, person];
    insert(`${person.name} `, search.value?.length);
  });

  const submit = (event: Event) => {
    event.preventDefault();
    box.current?.focus();
    const text = messageIn(draft.value);
    if (excessOf(text) > 0) return;
    if (text && outbox.readyAt > clock.now()) {
      refusal.value = TOO_SOON;
      return;
    }
    if (text) outbox.send(text);
    [draft.value, search.value] = ["", undefined];
    announceTyping("");
    onSend();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (suggestions.onKeyDown(event)) return;
    if (isSendKey(event)) submit(event);
    else if (event.key === "Escape" && !isComposing(event)) reply.value = null;
  };
  const cancelReply = () => {
    reply.value = null;
    box.current?.focus();
  };

  const excess = excessOf(messageIn(draft.value));
  return (
    <form class="panel-bar composer" onSubmit={submit}>
      {suggestions.list}
      {excess > 0 && (
        <FormError
          message={t(
            "{excess, plural, one {This is # character too long.} other {This is # characters too long.}}",
            { excess },
          )}
        />
      )}
      <FormError message={refusal.value} />
      {reply.value && (
        <div class="composer-reply row">
          <Quote key={`${reply.value.id} ${feed.resets.value}`} reference={reply.value} />
          <IconButton
            label={t("Cancel reply")}
            icon={X}
            onMouseDown={keepFocus}
            onClick={cancelReply}
          />
        </div>
      )}
      <div class="row composer-row">
        <div class="composer-box grow" data-text={draft.value.slice(0, MAX_LENGTH)}>
          <textarea
            ref={box}
            class="input"
            rows={1}
            aria-label={t("Message")}
            placeholder={t("Say something")}
            autocomplete="off"
            // While it is empty, some browsers take "auto" for left to right.
            dir={draft.value ? "auto" : undefined}
            value={draft.value}
            {...suggestions.attributes}
            onInput={(event) => {
              [draft.value, refusal.value] = [event.currentTarget.value, undefined];
              noteCaret();
              announceTyping(draft.value);
            }}
            onKeyDown={onKeyDown}
            // The caret may have left the name.
            onKeyUp={() => search.value !== undefined && noteCaret()}
            onClick={noteCaret}
            onBlur={() => (search.value = undefined)}
          />
        </div>
        <IconButton
          class="composer-tool"
          label={t("Mark as spoiler")}
          icon={EyeOff}
          onMouseDown={keepFocus}
          onClick={() => write(toggleSpoiler(selected()))}
        />
        <EmojiPicker onPick={insert} />
        <IconButton
          type="submit"
          tone="plain"
          label={t("Send")}
          icon={SendHorizontal}
          onMouseDown={keepFocus}
        />
      </div>
    </form>
  );
}

/** Without blank lines at either end. The first line keeps its indent. */
function messageIn(draft: string): string {
  return draft
    .trimEnd()
    .replace(/^\s*\n/, "")
    .toWellFormed();
}

function excessOf(text: string): number {
  return [...text].length - MAX_LENGTH;
}
