import { ListVideo } from "lucide-preact";
import type { Plugs } from "../room/plugs.ts";
import { ReadyCheckButton } from "../waiting/WaitControls.tsx";
import { WaitOverlay } from "../waiting/WaitOverlay.tsx";
import { AddForm } from "./AddForm.tsx";
import { PlaylistPanel } from "./PlaylistPanel.tsx";
import { PreviousAndNext, VoteToSkip } from "./Skipping.tsx";

export const playlistPlugs: Plugs = {
  tabs: (room) => [
    room.can("playlist.read") && {
      label: "Playlist",
      icon: ListVideo,
      Panel: PlaylistPanel,
      count: room.observe("playlist").value?.items.length,
    },
  ],
  FirstVideo: AddForm,
  Overlays: WaitOverlay,
  TransportControls: PreviousAndNext,
  ItemActions: () => (
    <div class="item-actions">
      <ReadyCheckButton />
      <VoteToSkip />
    </div>
  ),
};
