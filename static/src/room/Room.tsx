import "./room.css";
import { useEffect, useMemo } from "preact/hooks";
import { RoomStore } from "../net/store.ts";
import { PlayerHandle } from "../player/handle.ts";
import { Player } from "../player/Player.tsx";
import { SyncBadge } from "../player/SyncBadge.tsx";
import { Brand, useTitle } from "../ui/Page.tsx";
import { ConnectionBanner } from "./ConnectionBanner.tsx";
import { RoomContext, useRoom } from "./context.ts";
import { Ended } from "./Ended.tsx";
import { Sidebar } from "./Sidebar.tsx";
import { HeaderActions, ItemActions, tabsFor } from "./slots.tsx";

export function Room({ id }: { id: string }) {
  const inside = useMemo(() => ({ room: new RoomStore(id), player: new PlayerHandle() }), [id]);
  const { link } = inside.room;
  useEffect(() => {
    link.start();
    return () => link.stop();
  }, [link]);

  if (link.ending.value) return <Ended ending={link.ending.value} />;
  return (
    <RoomContext.Provider value={inside}>
      <Theatre />
    </RoomContext.Provider>
  );
}

function Theatre() {
  const room = useRoom();
  const name = room.observe("settings").value?.name;
  useTitle(name);
  return (
    <div class="room">
      <header class="room-header">
        <Brand />
        <h1 class="room-name truncate">
          <bdi>{name}</bdi>
        </h1>
        <div class="row">
          <HeaderActions />
        </div>
      </header>
      <ConnectionBanner />
      <main class="room-main">
        <Player />
        <NowPlaying />
      </main>
      <Sidebar tabs={tabsFor(room)} />
    </div>
  );
}

function NowPlaying() {
  const item = useRoom().observe("playback").value?.item;
  if (!item) return null;
  return (
    <div class="now-playing">
      <h2 class="truncate grow" title={item.title} aria-live="polite">
        <bdi>{item.title}</bdi>
      </h2>
      <ItemActions />
      <SyncBadge />
    </div>
  );
}
