// Browsing and searching the library, and adding from it to the room's playlist.

import { signal, useSignal } from "@preact/signals";
import { ChevronRight, FolderOpen, Library, SearchX } from "lucide-preact";
import { useMemo, useRef } from "preact/hooks";
import { loadSession, session } from "../accounts/session.ts";
import { rich, t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { LibraryItem } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { FormError } from "../ui/Field.tsx";
import { Empty, Loading } from "../ui/Page.tsx";
import { toast } from "../ui/Toasts.tsx";
import { useFetched, useSubmit } from "../ui/useRequest.ts";
import { useSettled } from "../ui/useSettled.ts";
import { Rows } from "./Rows.tsx";

/** The library opens where it was left, which is usually where the next episode is. */
const folder = signal("");

export function LibraryDialog({ onClose }: { onClose(): void }) {
  // The right may have been given since the page was loaded.
  const { loading } = useFetched(loadSession);
  const access = session.value?.library;
  return (
    <Dialog title={t("Library")} onClose={onClose}>
      {access === "allowed" ? (
        <Browser onAdded={onClose} />
      ) : loading ? (
        <Loading label={t("Opening the library…")} />
      ) : access === "none" ? (
        <Empty icon={Library} title={t("This server has no library")}>
          {rich("Whoever runs it can start it with <code>--media</code> and a folder of films.")}
        </Empty>
      ) : (
        <Empty icon={Library} title={t("The library is not open to you")}>
          {t("Ask an administrator of this server to give it to you, under Administration.")}
        </Empty>
      )}
    </Dialog>
  );
}

type Choice = Partial<Pick<LibraryItem, "folder" | "url">>;

async function urlsOf(items: Choice[]): Promise<string[]> {
  const urls: string[] = [];
  for (const item of items) {
    const query = { folder: item.folder ?? "", deep: true };
    const films = item.url ? [item] : (await api("GET /api/library", { query })).items;
    urls.push(...films.flatMap((film) => film.url ?? []));
  }
  return [...new Set(urls)];
}

function Browser({ onAdded }: { onAdded(): void }) {
  const room = useRoom();
  const typed = useSignal("");
  const search = useSettled(typed.value.trim());
  const attempt = useSignal(0);
  const { reply, error, loading } = useFetched(
    () => api("GET /api/library", { query: { folder: folder.value, search, details: true } }),
    [folder.value, search, attempt.value],
  );
  const items = reply?.items ?? [];
  const selected = useMemo(() => signal<ReadonlySet<LibraryItem>>(new Set()), [reply]);
  const open = (wanted: string) => {
    typed.value = "";
    folder.value = wanted;
    attempt.value++;
  };

  const wanted = useRef<Choice[]>([]);
  const adding = useSubmit(async () => {
    const urls = await urlsOf(wanted.current);
    if (urls.length === 0) return toast(t("There are no films in there."));
    const fields = { items: urls.map((url) => ({ url })) };
    await room.commandOnce("playlist.add_many", fields);
    toast(t("{count, plural, one {Added # film} other {Added # films}}", { count: urls.length }));
    onAdded();
  });
  const add = (chosen: Choice[]) => {
    wanted.current = chosen;
    void adding.onSubmit();
  };
  const chosen = items.filter((item) => selected.value.has(item));

  return (
    <div class="stack library">
      <input
        class="input"
        type="search"
        aria-label={t("Search the library")}
        placeholder={t("Search the library")}
        maxLength={200}
        value={typed.value}
        onInput={(event) => (typed.value = event.currentTarget.value)}
      />
      <Trail folders={reply?.trail ?? []} onOpen={open} />
      <div class="library-body" aria-busy={loading}>
        {loading ? (
          <Loading label={search ? t("Searching…") : t("Opening…")} />
        ) : error ? (
          <div class="stack">
            <FormError message={error} />
            <Button onClick={() => attempt.value++}>{t("Try again")}</Button>
          </div>
        ) : items.length > 0 ? (
          <Rows items={items} selected={selected} busy={adding.busy} onOpen={open} onAdd={add} />
        ) : search ? (
          <Empty icon={SearchX} title={t("Nothing has that name")}>
            {t(
              "Try fewer words. A film that is new may take some minutes to be found: open its folder.",
            )}
          </Empty>
        ) : (
          <Empty icon={FolderOpen} title={t("No films here")}>
            {t("If there should be, check that the server's disk is connected.")}
          </Empty>
        )}
      </div>
      {reply?.more && (
        <p class="muted small">{t("There are more. Type more of the name to find them.")}</p>
      )}
      <FormError message={adding.error} />
      <div class="dialog-actions">
        {chosen.length > 0 && (
          <Button onClick={() => (selected.value = new Set())}>{t("selection::Clear")}</Button>
        )}
        <Button
          tone={chosen.length > 0 ? "primary" : "plain"}
          disabled={loading || adding.busy || items.length === 0}
          onClick={() =>
            add(chosen.length > 0 ? chosen : search ? items : [{ folder: folder.value }])
          }
        >
          {chosen.length > 0 ? t("Add {count} selected", { count: chosen.length }) : t("Add all")}
        </Button>
      </div>
    </div>
  );
}

function Trail({ folders, onOpen }: { folders: LibraryItem[]; onOpen(folder: string): void }) {
  return (
    <nav class="library-trail" aria-label={t("Folders above")}>
      {[{ name: t("All films"), folder: "" }, ...folders].map(({ name, folder }) => (
        <button key={folder} type="button" class="row" onClick={() => onOpen(folder ?? "")}>
          {folder && <ChevronRight size={14} aria-hidden="true" />}
          <bdi class="truncate">{name}</bdi>
        </button>
      ))}
    </nav>
  );
}
