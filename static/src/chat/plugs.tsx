import { MessageSquare } from "lucide-preact";
import type { Plugs } from "../room/plugs.ts";
import { ChatPanel } from "./ChatPanel.tsx";
import { FloatingReactions, ReactionPicker } from "./Reactions.tsx";
import { ScreenChat } from "./ScreenChat.tsx";

export const chatPlugs: Plugs = {
  tabs: (room) => [
    room.can("chat.read") && { label: "Chat", icon: MessageSquare, Panel: ChatPanel },
  ],
  Overlays: () => (
    <>
      <FloatingReactions />
      <ScreenChat />
    </>
  ),
  ItemActions: ReactionPicker,
};
