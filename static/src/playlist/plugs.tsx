import { ListVideo } from "lucide-preact";
import type { Plugs } from "../room/plugs.ts";
import { AddForm } from "./AddForm.tsx";
import { PlaylistPanel } from "./PlaylistPanel.tsx";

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
};
