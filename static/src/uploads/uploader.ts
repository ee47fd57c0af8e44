// This page's uploads to one room: which goes first, and what went wrong.

import { signal } from "@preact/signals";
import { isOwn } from "../accounts/session.ts";
import { t } from "../language/text.ts";
import { ApiError, messageOf } from "../net/errors.ts";
import type { UploadProgress } from "../net/protocol.ts";
import { localUrl } from "../player/sources/local.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { Transfer } from "./transfer.ts";

/** One part crosses the link while the server stores the other. More would slow down a seek. */
const AT_ONCE = 2;
const HEARTBEAT_MS = 5_000;

/** They outlive the room's page, so signing in or going back does not stop an upload. */
const uploaders = new Map<string, Uploader>();

export function useUploader(): Uploader {
  const room = useRoom();
  const uploader = uploaders.get(room.id) ?? new Uploader(room);
  uploaders.set(room.id, uploader);
  uploader.room = room;
  return uploader;
}

class Uploader {
  room: RoomStore;
  readonly transfers = signal<readonly Transfer[]>([]);
  /** Why uploads stopped, by item. Each stays until it is dismissed or resumed. */
  readonly failures = signal<ReadonlyMap<string, string>>(new Map());
  #requests = 0;
  #heartbeat: number | undefined;

  constructor(room: RoomStore) {
    this.room = room;
  }

  /** Adds an item for each file, and returns their ids. */
  async start(files: File[]): Promise<string[]> {
    const described = await Promise.all(files.map(describe));
    const fields = { files: described };
    const { media } = await this.room.commandOnce("upload.start", fields);
    this.#add(
      files.map(
        (file, place) =>
          new Transfer(this.room.id, media[place] ?? "", file, described[place]?.fingerprint ?? ""),
      ),
    );
    return media;
  }

  /** This person's unfinished uploads that this page is not sending, as after a reload. */
  get interrupted(): UploadProgress[] {
    const me = this.room.observe("me").value?.user;
    const unfinished = this.room.observe("uploads").value?.unfinished ?? [];
    return (this.room.observe("playlist").value?.items ?? [])
      .filter(({ id, added_by }) => isOwn(added_by, me) && !this.transferOf(id))
      .flatMap(({ id }) => unfinished.filter(({ media }) => media === id));
  }

  transferOf(media: string): Transfer | undefined {
    return this.transfers.value.find((transfer) => transfer.media === media);
  }

  /** Rejects if it is not the same file. */
  async resume(media: string, file: File): Promise<void> {
    const transfer = new Transfer(this.room.id, media, file, (await describe(file)).fingerprint);
    await transfer.ask();
    this.dismiss(media);
    if (!this.transferOf(media)) this.#add([transfer]);
  }

  /** Resumes the interrupted upload of this file, if there is one, and says whether there was. */
  async resumeAny(file: File): Promise<boolean> {
    for (const { media } of this.interrupted.filter(({ size }) => size === file.size)) {
      try {
        await this.resume(media, file);
        return true;
      } catch (error) {
        if (!(error instanceof ApiError && error.reason === "upload.other_file")) throw error;
      }
    }
    return false;
  }

  dismiss(media: string): void {
    this.failures.value = new Map([...this.failures.value].filter(([other]) => other !== media));
  }

  /** The current item first, then those after it, then those before. A removed one may come back. */
  get inOrder(): Transfer[] {
    const ids = this.room.observe("playlist").value?.items.map(({ id }) => id) ?? [];
    const current = Math.max(0, ids.indexOf(this.room.observe("playback").value?.media ?? ""));
    const order = [...ids.slice(current), ...ids.slice(0, current)];
    const rank = ({ media }: Transfer) =>
      order.includes(media) ? order.indexOf(media) : ids.length;
    return this.transfers.value.filter(({ whole }) => !whole).sort((a, b) => rank(a) - rank(b));
  }

  #add(transfers: Transfer[]): void {
    this.transfers.value = [...this.transfers.value, ...transfers];
    addEventListener("beforeunload", this.#warn);
    this.#heartbeat ??= window.setInterval(() => {
      this.inOrder[0]?.ask().catch(() => {});
    }, HEARTBEAT_MS);
    this.#sendMore();
  }

  #remove(transfer: Transfer): void {
    this.transfers.value = this.transfers.value.filter((other) => other !== transfer);
    if (this.transfers.value.length) return;
    removeEventListener("beforeunload", this.#warn);
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
  }

  readonly #warn = (event: BeforeUnloadEvent) => event.preventDefault();

  #sendMore(): void {
    for (const transfer of this.transfers.value) if (transfer.whole) this.#remove(transfer);
    for (const transfer of this.inOrder) {
      while (this.#requests < AT_ONCE) {
        const request = transfer.step();
        if (!request) break;
        this.#requests++;
        void request
          .catch((error) => this.#fail(transfer, error))
          .finally(() => {
            this.#requests--;
            this.#sendMore();
          });
      }
    }
  }

  #fail(transfer: Transfer, error: unknown): void {
    this.#remove(transfer);
    // Removing the item is how an upload is cancelled.
    if (error instanceof ApiError && error.reason === "upload.not_found") return;
    const text = t("“{name}” was not uploaded. {why}", {
      name: transfer.file.name,
      why: messageOf(error),
    });
    this.failures.value = new Map(this.failures.value).set(transfer.media, text);
  }
}

async function describe(file: File) {
  const fingerprint = await localUrl(file).catch(() => undefined);
  if (!fingerprint || !file.size)
    throw new Error(
      t("“{name}” is empty or unreadable. If it is a folder, choose its files.", {
        name: file.name,
      }),
    );
  return { name: file.name, size: file.size, fingerprint };
}
