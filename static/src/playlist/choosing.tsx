// The three ways to add something: the library, a file from this device, or a link.

import { signal, useSignal } from "@preact/signals";
import { FolderOpen, Library } from "lucide-preact";
import type { ComponentProps } from "preact";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import { LibraryDialog } from "../library/LibraryDialog.tsx";
import { chooseLocalCopy, isCopyOf, localCopyFor } from "../player/sources/local.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";

import { toast, toastError } from "../ui/Toasts.tsx";
import { useFilePicker } from "../ui/useFilePicker.tsx";
import { addSubtitles, ChoiceDialog } from "../uploads/ChoiceDialog.tsx";
import { type Sorted, sortFiles } from "../uploads/files.ts";
import { useUploader } from "../uploads/uploader.ts";
import { LinkForm, ListReview, useAdding } from "./adding.tsx";

/** Files that were just picked or dropped, for <ChosenFiles> to handle. */
const picked = signal<File[] | undefined>(undefined);
/** Outside the button, since the empty player's button goes when anyone adds the first item. */
const browsing = signal(false);

export function AddChoices() {
  return (
    <div class="add-choices">
      <div class="add-sources">
        <Button
          icon={Library}
          aria-label={t("Add from the library")}
          onClick={() => (browsing.value = true)}
        >
          {t("Library")}
        </Button>
        <ChooseFileButton aria-label={t("Use a file from this device")}>
          {t("This device")}
        </ChooseFileButton>
      </div>
      <LinkForm />
    </div>
  );
}

/** Leads to uploading a file, or to using one that everyone has. */
function ChooseFileButton(props: Omit<ComponentProps<typeof Button>, "onClick">) {
  const picker = useFilePicker(async (files) => (picked.value = files), { multiple: true });
  return (
    <>
      <Button icon={FolderOpen} {...props} onClick={picker.open} />
      {picker.input}
    </>
  );
}

/** The dialogs that <AddChoices> opens, which outlast it. Render it once. */
export function AddDialogs() {
  const room = useRoom();
  const close = () => {
    browsing.value = false;
  };
  useEffect(() => close, [room, room.can("playlist.add")]);
  return (
    <>
      {browsing.value && <LibraryDialog onClose={close} />}
      <ListReview />
      <ChosenFiles />
    </>
  );
}

/** Takes the files that are chosen, or dropped anywhere on the page. */
function ChosenFiles() {
  const room = useRoom();
  const uploader = useUploader();
  const addList = useAdding();
  const chosen = useSignal<Sorted | undefined>(undefined);
  const dragging = useDroppedFiles();

  const take = async (files: File[]) => {
    const item = room.observe("playback").value?.item;
    const only = files.length === 1 ? files[0] : undefined;
    const lacksCopy = item?.url.startsWith("local:") && !localCopyFor(item.url)?.matches;
    if (only && item && lacksCopy && (await isCopyOf(item, only)))
      return chooseLocalCopy(item.url, only);
    if (!room.can("playlist.add"))
      throw new Error(t("You may not add to this playlist. Ask a host."));
    if (only && /\.(m3u8?|txt)$/i.test(only.name)) return addList(only);

    const sorted = sortFiles(files);
    if (sorted.films.length) {
      const films = [];
      for (const film of sorted.films) if (!(await uploader.resumeAny(film.file))) films.push(film);
      chosen.value = films.length ? { ...sorted, films } : undefined;
    } else if (!sorted.subtitles.length) {
      throw new Error(t("That is neither a film nor text subtitles."));
    } else if (!item) {
      throw new Error(t("Those are subtitles. Choose them together with their film."));
    } else {
      const added = await addSubtitles(room.id, item.id, sorted.subtitles);
      if (added)
        toast(
          t("Added {added, plural, one {# subtitle track} other {# subtitle tracks}} to {title}", {
            added,
            title: item.title,
          }),
        );
    }
  };
  useEffect(() => {
    const files = picked.peek();
    picked.value = undefined;
    if (files) take(files).catch(toastError);
  }, [picked.value]);

  return (
    <>
      {dragging && room.can("playlist.add") && (
        <p class="drop-hint">{t("Drop to add to the playlist")}</p>
      )}
      {chosen.value && (
        <ChoiceDialog chosen={chosen.value} onClose={() => (chosen.value = undefined)} />
      )}
    </>
  );
}

/** Returns whether files are being dragged over the page. */
function useDroppedFiles(): boolean {
  const dragging = useSignal(false);
  useEffect(() => {
    const handle = (event: DragEvent) => {
      const forField = event.target instanceof HTMLInputElement && event.target.type === "file";
      const ours = !forField && Boolean(event.dataTransfer?.types.includes("Files"));
      dragging.value = ours && event.type === "dragover";
      if (!ours) return;
      // Otherwise the browser leaves the room to show the file.
      event.preventDefault();
      const files = [...(event.dataTransfer?.files ?? [])];
      if (event.type === "drop" && files.length) picked.value = files;
    };
    const listening = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, handle, { signal: listening.signal });
    return () => listening.abort();
  }, []);
  return dragging.value;
}
