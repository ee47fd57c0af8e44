// Where features plug into the room page. Each finds its data with useRoom() and usePlayer().
import { ListVideo, MessageSquare, Users } from "lucide-preact";
import { ChatPanel } from "../chat/ChatPanel.tsx";
import type { RoomStore } from "../net/store.ts";
import { InviteButton } from "../people/InviteButton.tsx";
import { PeoplePanel } from "../people/PeoplePanel.tsx";
import { AddForm } from "../playlist/AddForm.tsx";
import { PlaylistPanel } from "../playlist/PlaylistPanel.tsx";
import type { Tab } from "./Sidebar.tsx";

/** The side panel's tabs, among those that this member may see. */
export function tabsFor(room: RoomStore): Tab[] {
  const tabs: (Tab | false)[] = [
    room.can("chat.read") && { label: "Chat", icon: MessageSquare, Panel: ChatPanel },
    room.can("playlist.read") && {
      label: "Playlist",
      icon: ListVideo,
      Panel: PlaylistPanel,
      count: room.observe("playlist").value?.items.length,
    },
    room.can("members.read") && {
      label: "People",
      icon: Users,
      Panel: PeoplePanel,
      count: room.observe("members").value?.count,
    },
  ];
  return tabs.filter((tab) => tab !== false);
}

/** At the right of the room's header. */
export function HeaderActions() {
  return <InviteButton />;
}

/** On the empty stage, for those who may add to the playlist. */
export function FirstVideo() {
  return <AddForm />;
}

/**
 * Over the picture, in full screen too. Position children absolutely; the layer lets clicks
 * through except on buttons, links and fields. `--controls-inset` is the height that the control
 * bar covers just now.
 */
export function Overlays() {
  return null;
}

/** In the control bar, after the play button. */
export function TransportControls() {
  return null;
}

/** In the control bar, before the speed menu. */
export function ViewerControls() {
  return null;
}

/** Under the player, beside the title. */
export function ItemActions() {
  return null;
}
