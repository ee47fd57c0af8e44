// What a feature may add to the room page. Each part finds its data with useRoom() and usePlayer().
import type { ComponentType } from "preact";
import type { RoomStore } from "../net/store.ts";
import type { Tab } from "./Sidebar.tsx";

export interface Plugs {
  /** Tabs for the side panel, among those that this member may see. */
  tabs?: (room: RoomStore) => (Tab | false)[];
  /** At the right of the room's header. */
  HeaderActions?: ComponentType;
  /** On the empty stage, for those who may add to the playlist. */
  FirstVideo?: ComponentType;
  /**
   * Over the picture, in full screen too. Position children absolutely; the layer lets clicks
   * through except on buttons, links and fields. `--controls-inset` is the height that the control
   * bar covers just now.
   */
  Overlays?: ComponentType;
  /** In the control bar, after the play button. */
  TransportControls?: ComponentType;
  /** In the control bar, before the speed menu. */
  ViewerControls?: ComponentType;
  /** Under the player, beside the title. */
  ItemActions?: ComponentType;
}
