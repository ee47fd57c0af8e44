import "./playlist.css";
import { useSignal } from "@preact/signals";
import { FolderOpen } from "lucide-preact";
import { useRef } from "preact/hooks";
import { offerLocalFile } from "../player/sources/local.ts";
import { useRoom } from "../room/context.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useSubmit.ts";

export function AddForm() {
  const room = useRoom();
  const url = useSignal("");
  const picker = useRef<HTMLInputElement>(null);
  const { onSubmit, busy, error } = useSubmit(async () => {
    await room.command("playlist.add", { url: url.value.trim() });
    url.value = "";
  });
  const addFile = async (input: HTMLInputElement) => {
    const file = input.files?.[0];
    input.value = "";
    if (file) await room.command("playlist.add", await offerLocalFile(file));
  };
  return (
    <form class="add-form" onSubmit={onSubmit}>
      <div class="row">
        <input
          class="input grow"
          aria-label="Video URL"
          placeholder="Paste a video link"
          inputMode="url"
          autocomplete="off"
          required
          value={url.value}
          onInput={(event) => {
            url.value = event.currentTarget.value;
          }}
        />
        <Button type="submit" tone="primary" disabled={busy}>
          Add
        </Button>
        <IconButton
          label="Use a file from this device"
          tone="plain"
          icon={FolderOpen}
          onClick={() => picker.current?.click()}
        />
        <input
          ref={picker}
          type="file"
          hidden
          onChange={(event) => addFile(event.currentTarget).catch(toastError)}
        />
      </div>
      <FormError message={error} />
    </form>
  );
}
