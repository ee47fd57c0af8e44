import { MessageSquare } from "lucide-preact";
import { usePlayer } from "../room/context.ts";
import type { Plugs } from "../room/plugs.ts";
import { ChatPanel } from "./ChatPanel.tsx";
import { FloatingReactions, ReactionPicker } from "./Reactions.tsx";
import { ScreenChat, ScreenChatButton } from "./ScreenChat.tsx";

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
  ViewerControls: () => (
    <>
      {usePlayer().fullscreen.value && <ReactionPicker />}
      <ScreenChatButton />
    </>
  ),
};
