import { t } from "../language/text.ts";
import type { Removed } from "../net/protocol.ts";
import type { RoomStore } from "../room/store.ts";
import { toastWithAction } from "../ui/Toasts.tsx";

export function offerUndo(room: RoomStore, text: string, { removal }: Removed): void {
  if (removal)
    toastWithAction(text, t("Undo"), () => room.command("playlist.restore", { removal }));
}
