// What the room sees of uploads, under the player.

import { useSignalEffect } from "@preact/signals";
import { X } from "lucide-preact";
import { rich, t } from "../language/text.ts";
import type { UploadProgress } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { formatPercent } from "../ui/format.ts";
import { useFilePicker } from "../ui/useFilePicker.tsx";
import { useLasting } from "../ui/useLasting.ts";
import { formatSize } from "./files.ts";
import { useUploader } from "./uploader.ts";

/** The server's progress trails this page's by up to this long. */
const LAG_MS = 2_000;

/** Undefined once the item is whole, and for any item that is no upload. */
export function useProgress(media: string | null | undefined): UploadProgress | undefined {
  const uploads = useRoom().observe("uploads").value;
  return uploads?.unfinished.find((progress) => progress.media === media);
}

export function describeProgress({ status, received, size }: UploadProgress): string {
  const percent = formatPercent(Math.floor((received / size) * 100) / 100);
  if (status === "queued") return t("Queued");
  return status === "stalled"
    ? t("Stalled at {percent}", { percent })
    : t("Uploading {percent}", { percent });
}

export function UploadStatus() {
  const room = useRoom();
  const uploader = useUploader();
  const current = useProgress(room.observe("playback").value?.media);
  const own = useProgress(uploader.inOrder[0]?.media);
  const { interrupted } = uploader;
  const resumable = useLasting(interrupted.length > 0, LAG_MS) && room.can("playlist.add");
  const toResume = resumable ? interrupted[0] : undefined;
  useSignalEffect(() => {
    if (room.connection.status.value !== "reconnecting") return;
    for (const transfer of uploader.transfers.peek()) transfer.interrupt();
  });
  return (
    <section class="upload-status small" aria-label={t("Uploads")}>
      {[...uploader.failures.value].map(([media, text]) => (
        <div key={media} class="row upload-failure" role="alert">
          <p class="grow">{text}</p>
          <IconButton label={t("Dismiss")} icon={X} onClick={() => uploader.dismiss(media)} />
        </div>
      ))}
      {[...new Set([current, own])].map(
        (progress) =>
          progress && progress !== toResume && <Progress key={progress.media} {...progress} />,
      )}
      {toResume && <Resume upload={toResume} more={interrupted.length - 1} />}
    </section>
  );
}

function Progress(progress: UploadProgress) {
  const { media, name, size, received, status } = progress;
  const transfer = useUploader().transferOf(media);
  const current = useRoom().observe("playback").value?.media === media;
  const trouble =
    transfer?.problem.value ??
    (status === "stalled" &&
      !transfer &&
      t("The uploader has left. What has arrived still plays."));
  return (
    <div class="row upload-line">
      <span>{describeProgress(progress)}</span>
      <progress aria-label={t("Upload of {name}", { name })} max={size} value={received} />
      <span class={`grow muted ${trouble ? "upload-note" : "truncate"}`} role="status">
        {trouble ||
          (transfer ? t("Keep this page open.") : t("of {size}", { size: formatSize(size) }))}{" "}
        {!current && <bdi>{name}</bdi>}
      </span>
    </div>
  );
}

function Resume({ upload, more }: { upload: UploadProgress; more: number }) {
  const uploader = useUploader();
  const picker = useFilePicker(
    async (files) => {
      let resumed = false;
      for (const file of files) resumed = (await uploader.resumeAny(file)) || resumed;
      // The server then says why this is not the file.
      if (!resumed) await uploader.resume(upload.media, files[0]);
    },
    { multiple: true },
  );
  return (
    <div class="row upload-resume">
      <p class="grow">
        {more > 0
          ? rich("To finish uploading, choose “<bdi>{name}</bdi>” and {more} more again.", {
              name: upload.name,
              more,
            })
          : rich("To finish uploading, choose “<bdi>{name}</bdi>” again.", { name: upload.name })}
      </p>
      <Button tone="primary" onClick={picker.open}>
        {t("Resume")}
      </Button>
      {picker.input}
    </div>
  );
}
