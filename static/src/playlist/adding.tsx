// Adding to the playlist: pasted links, or an M3U file. The server previews links
// first, so that the user is warned of a password in one before anyone else sees it.

import { signal } from "@preact/signals";
import { TriangleAlert } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { explain } from "../language/refusals.ts";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import { once } from "../net/once.ts";
import type { Imported } from "../net/protocol.ts";
import { perRoom } from "../room/perRoom.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog, DialogActions } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { isComposing } from "../ui/keyboard.ts";
import { SCROLLS } from "../ui/scrolls.ts";
import { toast } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { withYoutubeTitles } from "./titles.ts";

/** Outside the form, since the empty player's form goes when anyone adds the first item. */
const useTyped = perRoom(
  class {
    readonly links = signal("");
  },
);

export function LinkForm() {
  const { links } = useTyped();
  const addList = useAdding();
  const add = (text: string) =>
    addList(text, () => {
      links.value = links.value.replace(text, "").trim(); // More may have been typed meanwhile.
    });
  const { onSubmit, busy, error } = useSubmit(() => add(links.value));
  return (
    <form class="add-form" onSubmit={onSubmit}>
      <div class="row">
        <textarea
          class="input grow"
          rows={1}
          wrap="off"
          dir={links.value ? "ltr" : undefined}
          aria-label={t("Video URL")}
          placeholder={t("Paste video links")}
          inputMode="url"
          enterkeyhint="go"
          autocapitalize="off"
          autocomplete="off"
          spellcheck={false}
          required
          value={links.value}
          onInput={(event) => {
            links.value = event.currentTarget.value;
          }}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        <Button type="submit" tone="primary" disabled={busy}>
          {t("Add")}
        </Button>
      </div>
      <FormError message={error} />
    </form>
  );
}

const MAX_LISTED = 100;
/** Uploads have a stricter rate limit than commands, so only a longer list goes as one. */
const MAX_COMMAND_CHARS = 50_000;

interface PendingList {
  room: RoomStore;
  preview: Imported;
  add(): Promise<void>;
}

const pending = signal<PendingList | undefined>(undefined);

function close(): void {
  pending.value = undefined;
}

/** Returns a function that adds clean pasted links at once, and otherwise asks in <ListReview>. */
export function useAdding() {
  const room = useRoom();
  return async (list: File | string, onAdded?: () => void) => {
    const upload = (query: { preview?: boolean; id?: string }) =>
      api("POST /api/rooms/{room}/playlist/m3u", { room: room.id, query, body: new Blob([list]) });
    const parsed = await (typeof list === "string" && list.length <= MAX_COMMAND_CHARS
      ? api("POST /api/rooms/{room}/playlist/links", { room: room.id, body: { text: list } })
      : upload({ preview: true }));
    const preview = { ...parsed, entries: await withYoutubeTitles(parsed.entries) };
    const add = async () => {
      const fields = { items: preview.entries };
      const { media } = await once(
        [room.id, "playlist.add_many", fields],
        (id): Promise<{ media: string[] }> =>
          JSON.stringify(fields).length <= MAX_COMMAND_CHARS
            ? room.command("playlist.add_many", fields, id)
            : upload({ id }),
      );
      if (media.length > 1)
        toast(
          t("{count, plural, one {Added # item} other {Added # items}}", { count: media.length }),
        );
      if (pending.value?.add === add) close();
      onAdded?.();
    };
    if (list instanceof File || preview.warning || preview.skipped_count)
      pending.value = { room, preview, add };
    else await add();
  };
}

/** Render it once. */
export function ListReview() {
  const room = useRoom();
  useEffect(() => close, [room]);
  return pending.value?.room === room ? <Review {...pending.value} onClose={close} /> : null;
}

function Review({ preview, add, onClose }: PendingList & { onClose(): void }) {
  const { entries, skipped, skipped_count, warning, suspect_count } = preview;
  const { onSubmit, busy, error } = useSubmit(add);
  return (
    <Dialog
      title={t("{count, plural, one {Add # item?} other {Add # items?}}", {
        count: entries.length,
      })}
      onClose={onClose}
    >
      {warning && (
        <p class="review-warning row" role="alert">
          <TriangleAlert size={18} aria-hidden="true" />
          {entries.length === 1
            ? t(
                "This link seems to hold a password or key. Everyone in the room will be able to see it.",
              )
            : t(
                "{count, plural, one {# of these links seems} other {# of these links seem}} to hold a password or key. Everyone in the room will be able to see it.",
                { count: suspect_count },
              )}
        </p>
      )}
      <ol class="review-list" {...SCROLLS} aria-label={t("Items to add")}>
        {entries.slice(0, MAX_LISTED).map(({ title }, place) => (
          <li key={place} class="truncate">
            <bdi>{title}</bdi>
          </li>
        ))}
        {entries.length > MAX_LISTED && (
          <li class="muted">{t("and {count} more", { count: entries.length - MAX_LISTED })}</li>
        )}
      </ol>
      {skipped_count > 0 && (
        <div class="field">
          <h3 class="small">
            {t("{count, plural, one {# line} other {# lines}} will be left out", {
              count: skipped_count,
            })}
          </h3>
          <ul class="review-list muted small" {...SCROLLS}>
            {skipped.map(({ line, text, reason, key, params }, place) => (
              <li key={place}>
                {explain({
                  reason: key,
                  params,
                  message: t("Line {line}: “{text}” {reason}.", { line, text, reason }),
                })}
              </li>
            ))}
          </ul>
        </div>
      )}
      <FormError message={error} />
      <DialogActions tone="primary" disabled={busy} onClick={onSubmit} onCancel={onClose}>
        {warning ? t("Add anyway") : t("Add to playlist")}
      </DialogActions>
    </Dialog>
  );
}
