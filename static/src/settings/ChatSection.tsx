// The rules of the chat: slow mode, the pinned notice, and what is blocked.

import { MAX_NOTICE_LENGTH } from "../chat/PinnedNotice.tsx";
import { t } from "../language/text.ts";
import type { BlockList, Settings } from "../net/protocol.ts";
import { SaveRow, useDraft } from "../people/drafts.tsx";
import { useRoom } from "../room/store.ts";
import { Check, FormError, LinesField, Select } from "../ui/Field.tsx";
import { formatDuration } from "../ui/format.ts";
import { toast } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";

const SLOW_MODES = [0, 3, 5, 10, 30, 60, 120, 300, 900, 3600];

export function ChatSection() {
  const room = useRoom();
  const settings = room.observe("settings").value;
  const blocked = room.observe("chat_filter").value;
  return settings && blocked ? <ChatForm settings={settings} blocked={blocked} /> : null;
}

function ChatForm({ settings, blocked }: { settings: Settings; blocked: BlockList }) {
  const room = useRoom();
  const draft = useDraft("Chat", {
    slowMode: String(settings.slow_mode),
    notice: settings.notice,
    words: blocked.words.join("\n"),
    links: blocked.links,
  });
  const { edits, values, change } = draft;
  const { onSubmit, busy, error } = useSubmit(async () => {
    // The list goes first: it is the likeliest to be refused, and then nothing has changed.
    if ("words" in edits || "links" in edits)
      await room.command("chat.filter", { words: entriesOf(values.words), links: values.links });
    if ("notice" in edits) await room.command("chat.pin", { text: values.notice.trim() });
    if ("slowMode" in edits)
      await room.command("chat.slow_mode", { seconds: Number(values.slowMode) });
    draft.clear();
    toast(t("Settings saved"));
  });
  // A program may have set any number of seconds.
  const choices = [...new Set([...SLOW_MODES, settings.slow_mode, Number(values.slowMode)])];
  return (
    <form class="stack" onSubmit={onSubmit}>
      <LinesField
        label={t("Pinned notice")}
        value={draft.text("notice")}
        rows={2}
        maxLength={MAX_NOTICE_LENGTH}
        hint={t("Everyone sees it above the chat. Leave it empty for none.")}
      />
      <Select
        label={t("Slow mode: time between a person’s messages")}
        value={values.slowMode}
        options={choices
          .sort((a, b) => a - b)
          .map((seconds) => [
            String(seconds),
            seconds ? formatDuration(seconds) : t("slow_mode::Off"),
          ])}
        onChange={(slowMode) => change({ slowMode })}
      />
      <LinesField
        label={t("Blocked words")}
        value={draft.text("words")}
        rows={3}
        hint={t(
          "Separate words or phrases with commas or new lines. Only whole words match, unless you put * at the start or the end. Only moderators see this list.",
        )}
      />
      <div>
        <Check
          label={t("Block links")}
          checked={values.links}
          onChange={(links) => change({ links })}
        />
        <p class="muted small">{t("Slow mode and blocking do not apply to moderators.")}</p>
      </div>
      <FormError message={error} />
      <SaveRow edited={draft.edited} busy={busy} onDiscard={draft.clear} />
    </form>
  );
}

function entriesOf(text: string): string[] {
  return text
    .split(/[\n\t,，、،]/)
    .map((entry) => entry.trim())
    .filter(Boolean);
}
