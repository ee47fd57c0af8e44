import { useSignal } from "@preact/signals";
import { Pencil } from "lucide-preact";
import { t } from "../language/text.ts";
import type { Item } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { useSubmit } from "../ui/useRequest.ts";
import { MAX_TITLE_LENGTH } from "./titles.ts";

export function RenameButton({ item }: { item: Item }) {
  const open = useSignal(false);
  return (
    <>
      <IconButton
        class="entry-action"
        label={t("Rename {title}", { title: item.title })}
        icon={Pencil}
        onClick={() => (open.value = true)}
      />
      {open.value && <RenameDialog item={item} onClose={() => (open.value = false)} />}
    </>
  );
}

function RenameDialog({ item, onClose }: { item: Item; onClose(): void }) {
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
        <div class="dialog-actions">
          <Button onClick={onClose}>{t("Cancel")}</Button>
          <Button type="submit" tone="primary" disabled={busy}>
            {t("Save")}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
