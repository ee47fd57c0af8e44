// Going from a reply to the message that it answers.

import { useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import type { ChatMessage } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { formatDateTime } from "../ui/format.ts";
import { toast } from "../ui/Toasts.tsx";
import { useChatFeed } from "./feed.ts";
import { loadEarlier, type Reference, readOriginal } from "./history.ts";
import { MessageText } from "./MessageText.tsx";

/** A message that is further back is shown by itself. */
const MAX_PAGES = 3;

export function useOriginals(log: RefObject<HTMLElement | null>, show: (row: HTMLElement) => void) {
  const room = useRoom();
  const feed = useChatFeed();
  const target = useSignal<{ message: ChatMessage } | undefined>(undefined);
  const apart = useSignal<ChatMessage | undefined>(undefined);

  const goTo = async (reference: Reference) => {
    const message = await readOriginal(room, reference);
    if (message === "deleted") return toast(t("That message was deleted."));
    if (typeof message === "string") return toast(t("That message is too old to show."));
    for (let pages = 0; pages < MAX_PAGES && !feed.find(reference.seq); pages++) {
      await loadEarlier(room);
    }
    target.value = { message };
  };
  // An effect, since a page that was just loaded has yet to be drawn.
  useLayoutEffect(() => {
    if (!target.value) return;
    const { message } = target.value;
    const row = log.current?.querySelector<HTMLElement>(`[data-id="${CSS.escape(message.id)}"]`);
    if (row) show(row);
    else apart.value = message;
  }, [target.value]);

  const message = apart.value;
  const dialog = message && !feed.deleted.value.has(message.id) && (
    <Dialog title={t("Earlier message")} onClose={() => (apart.value = undefined)}>
      <div>
        <p class="message-heading">
          <bdi>{message.user.name}</bdi> <time>{formatDateTime(message.at)}</time>
        </p>
        <MessageText text={message.text} message={message} />
      </div>
    </Dialog>
  );
  return { goTo, dialog };
}
