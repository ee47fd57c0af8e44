import "./playlist.css";
import { useSignal } from "@preact/signals";
import { FolderOpen } from "lucide-preact";
import { offerLocalFile } from "../player/sources/local.ts";
import { useRoom } from "../room/context.ts";
import { Button } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { useSubmit } from "../ui/useSubmit.ts";
import { FileButton } from "./FileButton.tsx";
import { useAdding } from "./useAdding.tsx";

export function AddForm() {
  const room = useRoom();
  const links = useSignal("");
  const { offer, dialog } = useAdding(() => {
    links.value = "";
  });
  const { onSubmit, busy, error } = useSubmit(() => offer(new Blob([links.value])));
  const addFiles = async (files: File[]) => {
    const list = files.find(({ name }) => /\.m3u8?$/i.test(name));
    if (list && files.length === 1) return offer(list);
    const videos = files.filter((file) => file !== list);
    await room.command("playlist.add_many", {
      items: await Promise.all(videos.map(offerLocalFile)),
    });
  };
  return (
    <>
      <form class="add-form" onSubmit={onSubmit}>
        <div class="row">
          <textarea
            class="input grow"
            rows={1}
            wrap="off"
            aria-label="Video URL"
            placeholder="Paste video links"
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
              if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
              event.preventDefault();
              event.currentTarget.form?.requestSubmit();
            }}
          />
          <Button type="submit" tone="primary" disabled={busy}>
            Add
          </Button>
          <FileButton
            label="Use a file from this device"
            tone="plain"
            icon={FolderOpen}
            multiple
            onChosen={addFiles}
          />
        </div>
        <FormError message={error} />
      </form>
      {dialog}
    </>
  );
}
