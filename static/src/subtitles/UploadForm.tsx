import { useSignal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { explain } from "../language/refusals.ts";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { SubtitlePreview } from "../net/protocol.ts";
import { randomId } from "../net/requests.ts";
import { useRoom } from "../room/store.ts";
import { DialogActions } from "../ui/Dialog.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { formatPosition } from "../ui/format.ts";
import { toast } from "../ui/Toasts.tsx";
import { useFetched, useSubmit } from "../ui/useRequest.ts";
import { labelOf, MAX_LABEL_LENGTH, requireSubtitleSize } from "../uploads/files.ts";
import { chooseTrack } from "./preferences.ts";
import { uploadedTrack } from "./tracks.ts";

/** The encodings that an uploader can name, by the server's names for them. */
const ENCODINGS: Record<string, string> = {
  "utf-8": "Unicode (UTF-8)",
  "utf-16": "Unicode (UTF-16)",
  "windows-1252": t("Western (Windows-1252)"),
  "windows-1250": t("Central European (Windows-1250)"),
  "iso8859-2": t("Central European (ISO 8859-2)"),
  "windows-1251": t("Cyrillic (Windows-1251)"),
  "koi8-r": t("Cyrillic (KOI8-R)"),
  "windows-1253": t("Greek (Windows-1253)"),
  "windows-1254": t("Turkish (Windows-1254)"),
  "windows-1255": t("Hebrew (Windows-1255)"),
  "windows-1256": t("Arabic (Windows-1256)"),
  "windows-1257": t("Baltic (Windows-1257)"),
  "windows-1258": t("Vietnamese (Windows-1258)"),
  cp874: t("Thai (Windows-874)"),
  gb18030: t("Simplified Chinese (GB18030)"),
  big5hkscs: t("Traditional Chinese (Big5)"),
  shift_jis: t("Japanese (Shift JIS)"),
  euc_jp: t("Japanese (EUC-JP)"),
  cp949: t("Korean (EUC-KR)"),
};

export function UploadForm({ media, onDone }: { media: string; onDone(): void }) {
  const store = useRoom();
  const room = store.id;
  const playback = store.observe("playback");
  const file = useSignal<File | undefined>(undefined);
  const label = useSignal("");
  const encoding = useSignal("");
  const { preview, error } = usePreview(room, media, file.value, encoding.value);

  const pick = ({ currentTarget }: Event) => {
    file.value = (currentTarget as HTMLInputElement).files?.[0];
    label.value = file.value ? labelOf(file.value) : "";
    encoding.value = "";
  };
  // A retry after a lost reply has the same id, so it cannot bring back a track that was removed.
  const request = useMemo(randomId, [media, file.value, label.value, encoding.value]);
  const upload = useSubmit(async () => {
    if (!preview || !file.value) return;
    const { id, url } = await api("POST /api/rooms/{room}/media/{media}/subtitles", {
      room,
      media,
      query: { label: label.value.trim(), id: request, encoding: encoding.value || undefined },
      body: file.value,
    });
    const current = playback.value?.item?.id === media;
    if (current) chooseTrack(uploadedTrack({ id, label: label.value.trim(), url }));
    toast(t("Subtitles added"));
    onDone();
  });

  const detected = preview && !encoding.value && (ENCODINGS[preview.encoding] ?? preview.encoding);
  return (
    <form class="stack" onSubmit={upload.onSubmit}>
      <label class="field subtitle-field">
        <span>{t("Add a file (SRT, WebVTT, ASS or MicroDVD)")}</span>
        <input type="file" onChange={pick} />
      </label>
      {file.value && (
        <label class="field subtitle-field">
          <span>{t("Encoding")}</span>
          <select
            class="input"
            value={encoding.value}
            onChange={({ currentTarget }) => {
              encoding.value = currentTarget.value;
            }}
          >
            <option value="">
              {detected ? t("Detected: {detected}", { detected }) : t("Detect")}
            </option>
            {Object.entries(ENCODINGS).map(([name, title]) => (
              <option key={name} value={name}>
                {title}
              </option>
            ))}
          </select>
        </label>
      )}
      <div role="status" class="subtitle-status">
        {preview && <Sample preview={preview} />}
        {file.value && !preview && !error && <p class="muted small">{t("Reading the file…")}</p>}
      </div>
      {preview && <Field label={t("Name")} value={label} maxLength={MAX_LABEL_LENGTH} required />}
      <FormError message={error ?? upload.error} />
      <DialogActions
        type="submit"
        tone="primary"
        disabled={!preview || upload.busy}
        onCancel={onDone}
      >
        {t("Add subtitles")}
      </DialogActions>
    </form>
  );
}

function Sample({ preview }: { preview: SubtitlePreview }) {
  const { cues, sample, damaged_lines: damaged, warnings } = preview;
  return (
    <>
      <ul class="subtitle-sample" aria-label={t("Preview")}>
        {sample.map(({ start, text }, place) => (
          <li key={place}>
            <span class="muted small">{formatPosition(start)}</span>
            <span dir="auto">{text}</span>
          </li>
        ))}
      </ul>
      <p class="muted small">
        {t(
          "{cues, plural, one {# cue} other {# cues}}. If the letters look wrong, choose another encoding.",
          { cues },
        )}
      </p>
      {damaged > 0 && (
        <div class="subtitle-damage small">
          <p>
            {t(
              "{damaged, plural, one {# line is} other {# lines are}} damaged. The other cues will show as usual.",
              { damaged },
            )}
          </p>
          {warnings.map(explain).map((problem) => (
            <p key={problem} class="muted">
              {problem}
            </p>
          ))}
        </div>
      )}
    </>
  );
}

function usePreview(room: string, media: string, file: File | undefined, encoding: string) {
  const outcome = useFetched(async () => {
    if (!file) return undefined;
    requireSubtitleSize(file);
    const input = { room, media, query: { encoding: encoding || undefined }, body: file };
    return api("POST /api/rooms/{room}/media/{media}/subtitles/preview", input);
  }, [media, file, encoding]);
  return outcome.loading ? {} : { preview: outcome.reply, error: outcome.error };
}
