import { useSignal } from "@preact/signals";
import { t } from "../language/text.ts";
import type { Item } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Dialog, DialogActions } from "../ui/Dialog.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { MAX_TITLE_LENGTH } from "./titles.ts";

export function RenameDialog({ item, onClose }: { item: Item; onClose(): void }) {
  const room = useRoom();
  const title = useSignal(item.title);
  const { onSubmit, busy, error } = useSubmit(async () => {
    // An unchanged title may be a marker's wording, which must not be stored.
    const typed = title.value.trim();
    if (typed !== item.title)
      await room.command("playlist.rename", { media: item.id, title: typed });
    onClose();
  });
  return (
    <Dialog title={t("Rename")} onClose={onClose}>
      <form class="stack" onSubmit={onSubmit}>
        <Field label={t("Title")} value={title} maxLength={MAX_TITLE_LENGTH} required />
        <FormError message={error} />
        <DialogActions type="submit" tone="primary" disabled={busy} onCancel={onClose}>
          {t("Save")}
        </DialogActions>
      </form>
    </Dialog>
  );
}
