// Asks how the room is to get the files that someone chose.

import { type LucideIcon, Upload, Users } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";
import { t } from "../language/text.ts";
import { ApiError, messageOf } from "../net/errors.ts";
import { api } from "../net/http.ts";
import { randomId } from "../net/requests.ts";
import { retry } from "../net/retry.ts";
import { offerLocalFile } from "../player/sources/local.ts";
import { useRoom } from "../room/store.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { SCROLLS } from "../ui/scrolls.ts";

import { toast } from "../ui/Toasts.tsx";
import { useFetched, useSubmit } from "../ui/useRequest.ts";
import { formatSize, labelOf, requireSubtitleSize, type Sorted } from "./files.ts";
import { useUploader } from "./uploader.ts";

export function ChoiceDialog({ chosen, onClose }: { chosen: Sorted; onClose(): void }) {
  const room = useRoom();
  const uploader = useUploader();
  const files = chosen.films.map(({ file }) => file);
  const size = files.reduce((sum, file) => sum + file.size, 0);
  const refusal = useFetched(() => refusalOf(room.id, size), [size]).reply;
  const ways = {
    upload: () => uploader.start(files),
    copies: async () => {
      const items = await Promise.all(files.map(offerLocalFile));
      return (await room.commandOnce("playlist.add_many", { items })).media;
    },
  };
  const way = useRef<keyof typeof ways>("upload");
  const { onSubmit, busy, error } = useSubmit(async () => {
    const media = await ways[way.current]();
    onClose();
    for (const [place, { subtitles }] of chosen.films.entries())
      await addSubtitles(room.id, media[place] ?? "", subtitles);
  });
  const take = (wanted: keyof typeof ways) => () => {
    way.current = wanted;
    void onSubmit();
  };
  const leftOut = [...chosen.subtitles, ...chosen.others];
  return (
    <Dialog
      title={t("{count, plural, one {Add # file} other {Add # files}}", { count: files.length })}
      onClose={onClose}
    >
      <ol class="review-list" {...SCROLLS} aria-label={t("Files to add")}>
        {chosen.films.map(({ file, subtitles }, place) => (
          <li key={place}>
            <bdi>{file.name}</bdi>
            <p class="muted small">
              {formatSize(file.size)}
              {subtitles.length > 0 &&
                ` · ${t("{count, plural, one {# subtitle file} other {# subtitle files}}", { count: subtitles.length })}`}
            </p>
          </li>
        ))}
      </ol>
      {leftOut.length > 0 && (
        <p class="muted small upload-left-out">
          {t("Left out, as neither films nor their text subtitles: {names}", {
            names: leftOut.map(({ name }) => name).join(", "),
          })}
        </p>
      )}
      <div class="upload-ways">
        <Way
          icon={Upload}
          title={t("Upload")}
          disabled={busy || !!refusal}
          onClick={take("upload")}
        >
          {refusal ??
            t("Everyone can start watching at once. Keep this page open until it is done.")}
        </Way>
        <Way
          icon={Users}
          title={t("Everyone has their own copy")}
          disabled={busy}
          onClick={take("copies")}
        >
          {t("Nothing is sent. Each person chooses the same file on their device.")}
        </Way>
      </div>
      <FormError message={error} />
    </Dialog>
  );
}

function Way(props: {
  icon: LucideIcon;
  title: string;
  disabled: boolean;
  onClick(): void;
  children: ComponentChildren;
}) {
  const id = useId();
  return (
    <div class="upload-way">
      <button
        type="button"
        class="row"
        aria-describedby={id}
        disabled={props.disabled}
        onClick={props.onClick}
      >
        <props.icon size={20} aria-hidden="true" />
        <strong>{props.title}</strong>
      </button>
      <p id={id} class="muted small">
        {props.children}
      </p>
    </div>
  );
}

/** Why the server would not take so many bytes. Trouble that may pass is no reason not to try. */
async function refusalOf(room: string, size: number): Promise<string | undefined> {
  try {
    return await api("GET /api/rooms/{room}/uploads/check", { room, query: { size } });
  } catch (error) {
    return error instanceof ApiError && !error.retryable ? error.message : undefined;
  }
}

/** A file that is refused gets a message of its own, and the others are still added. */
export async function addSubtitles(room: string, media: string, all: File[]): Promise<number> {
  let added = 0;
  for (const file of all) {
    const input = { room, media, query: { label: labelOf(file), id: randomId() }, body: file };
    const send = async () => {
      requireSubtitleSize(file);
      await api("POST /api/rooms/{room}/media/{media}/subtitles", input);
    };
    await retry(send, { forMs: 60_000 }).then(
      () => added++,
      (error) =>
        toast(
          t("“{name}” was not added. {why}", { name: file.name, why: messageOf(error) }),
          "error",
        ),
    );
  }
  return added;
}
