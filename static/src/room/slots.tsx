// Puts together what the features plug into the room page.
import { accountPlugs } from "../accounts/plugs.tsx";
import { chatPlugs } from "../chat/plugs.tsx";
import type { RoomStore } from "../net/store.ts";
import { peoplePlugs } from "../people/plugs.tsx";
import { playlistPlugs } from "../playlist/plugs.tsx";
import { subtitlePlugs } from "../subtitles/plugs.tsx";
import type { Plugs } from "./plugs.ts";
import type { Tab } from "./Sidebar.tsx";

const FEATURES: Plugs[] = [chatPlugs, playlistPlugs, peoplePlugs, subtitlePlugs, accountPlugs];

export function tabsFor(room: RoomStore): Tab[] {
  return FEATURES.flatMap((feature) => feature.tabs?.(room) ?? []).filter((tab) => tab !== false);
}

function slot(name: Exclude<keyof Plugs, "tabs">) {
  const parts = FEATURES.flatMap((feature) => feature[name] ?? []);
  return () => (
    <>
      {parts.map((Part, place) => (
        <Part key={place} />
      ))}
    </>
  );
}

export const HeaderActions = slot("HeaderActions");
export const FirstVideo = slot("FirstVideo");
export const Overlays = slot("Overlays");
export const TransportControls = slot("TransportControls");
export const ViewerControls = slot("ViewerControls");
export const ItemActions = slot("ItemActions");
