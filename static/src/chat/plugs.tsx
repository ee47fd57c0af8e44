import { MessageSquare } from "lucide-preact";
import type { Plugs } from "../room/plugs.ts";
import { ChatPanel } from "./ChatPanel.tsx";

export const chatPlugs: Plugs = {
  tabs: (room) => [
    room.can("chat.read") && { label: "Chat", icon: MessageSquare, Panel: ChatPanel },
  ],
};
