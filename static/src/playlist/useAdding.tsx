// Adding links, pasted or from an M3U file. The server reads them first, so that a password can
// be warned of before anyone else has seen it.
import { useSignal } from "@preact/signals";
import { TriangleAlert } from "lucide-preact";
import { api } from "../net/http.ts";
import { randomId } from "../net/ids.ts";
import type { Imported } from "../net/protocol.ts";
import { useRoom } from "../room/context.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { toast } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useSubmit.ts";

const MOST_LISTED = 100;
/** In characters. Uploads are rationed more tightly than commands, so only a long list goes twice. */
const MOST_IN_A_COMMAND = 50_000;

interface Offer {
  preview: Imported;
  add(): Promise<void>;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** `offer` adds at once what raises no question. Render `dialog`, which asks about the rest. */
export function useAdding(onAdded?: () => void) {
  const room = useRoom();
  const pending = useSignal<Offer | undefined>(undefined);
  const close = () => {
    pending.value = undefined;
  };
  const offer = async (list: Blob) => {
    const path = `rooms/${room.id}/playlist/m3u`;
    const preview = await api<Imported>("POST", `${path}?preview=true`, list);
    const id = randomId();
    const add = async () => {
      const fields = { items: preview.entries };
      const { media } = await (JSON.stringify(fields).length <= MOST_IN_A_COMMAND
        ? room.command("playlist.add_many", fields, id)
        : api<Imported>("POST", `${path}?id=${id}`, list));
      if (media.length > 1) toast(`Added ${count(media.length, "item")}`);
      close();
      onAdded?.();
    };
    if (list instanceof File || preview.warning || preview.skipped_count)
      pending.value = { preview, add };
    else await add();
  };
  return { offer, dialog: pending.value && <Review {...pending.value} onClose={close} /> };
}

function Review({ preview, add, onClose }: Offer & { onClose(): void }) {
  const { entries, skipped, skipped_count, warning } = preview;
  const { onSubmit, busy, error } = useSubmit(add);
  return (
    <Dialog title={`Add ${count(entries.length, "item")}?`} onClose={onClose}>
      {warning && (
        <p class="review-warning row" role="alert">
          <TriangleAlert size={18} aria-hidden="true" />
          {warning}
        </p>
      )}
      <ol class="review-list" aria-label="Items to add">
        {entries.slice(0, MOST_LISTED).map(({ title }, place) => (
          <li key={place} class="truncate">
            <bdi>{title}</bdi>
          </li>
        ))}
        {entries.length > MOST_LISTED && (
          <li class="muted">and {entries.length - MOST_LISTED} more</li>
        )}
      </ol>
      {skipped_count > 0 && (
        <div class="field">
          <h3 class="small">{count(skipped_count, "line")} will be left out</h3>
          <ul class="review-list muted small">
            {skipped.map(({ line, text, reason }) => (
              <li key={line}>
                Line {line}: “<bdi>{text}</bdi>” {reason}.
              </li>
            ))}
          </ul>
        </div>
      )}
      <FormError message={error} />
      <div class="dialog-actions">
        <Button onClick={onClose}>Cancel</Button>
        <Button tone="primary" disabled={busy} onClick={onSubmit}>
          {warning ? "Add anyway" : "Add to playlist"}
        </Button>
      </div>
    </Dialog>
  );
}
