// The room page. This is the one place where the features are put together.

import { useSignal } from "@preact/signals";
import { ListVideo, MessageSquare, MonitorPlay, TriangleAlert, Users } from "lucide-preact";
import { useEffect, useMemo } from "preact/hooks";
import { AccountButton, type Entry } from "../accounts/AccountMenu.tsx";
import { ChatPanel } from "../chat/ChatPanel.tsx";
import { Danmaku, DanmakuSwitch } from "../chat/Danmaku.tsx";
import { FullscreenChat } from "../chat/FullscreenChat.tsx";
import { MentionAlerts } from "../chat/MentionAlerts.tsx";
import { FloatingReactions, ReactionPicker } from "../chat/Reactions.tsx";
import { useUnread } from "../chat/unread.ts";
import { ClubButton } from "../club/ClubButton.tsx";
import { Countdown } from "../club/Countdown.tsx";
import { ClubNotes } from "../club/notes.tsx";
import { PollNotice } from "../club/PollCard.tsx";
import { DESKTOP_TITLE, DesktopDialog } from "../desktop/DesktopDialog.tsx";
import { Device } from "../device/Device.tsx";
import { PictureInPicture } from "../device/PictureInPicture.tsx";
import { InviteButton } from "../invites/sharing.tsx";
import { t } from "../language/text.ts";
import { takesDesktopPlayers } from "../net/site.ts";
import { JoinRequests } from "../people/JoinRequests.tsx";
import { LeaveButton } from "../people/LeaveButton.tsx";
import { PeoplePanel } from "../people/PeoplePanel.tsx";
import { useNumberedNameToast } from "../people/useNumberedNameToast.ts";
import { useRoleChangeToast } from "../people/useRoleChangeToast.ts";
import { Player, type PlayerSlots } from "../player/Player.tsx";
import { SyncBadge } from "../player/SyncBadge.tsx";
import { PlayerContext, PlayerState } from "../player/state.ts";
import { AddChoices, AddDialogs } from "../playlist/choosing.tsx";
import { PlaylistPanel } from "../playlist/PlaylistPanel.tsx";
import { PreviousAndNext, VoteToSkip } from "../playlist/Skipping.tsx";
import { ReadyCheckButton } from "../readiness/WaitControls.tsx";
import { WaitOverlay } from "../readiness/WaitOverlay.tsx";
import { RoomContext, RoomStore, useRoom } from "../room/store.ts";
import { SettingsButton } from "../settings/SettingsButton.tsx";
import { Captions } from "../subtitles/Captions.tsx";
import { ManageDialog } from "../subtitles/ManageDialog.tsx";
import { SubtitleMenu } from "../subtitles/SubtitleMenu.tsx";
import { Button } from "../ui/Button.tsx";
import { formatNumber } from "../ui/format.ts";
import { Brand, useTitle } from "../ui/Page.tsx";
import { useLasting } from "../ui/useLasting.ts";
import { UploadStatus } from "../uploads/UploadStatus.tsx";
import { VoiceBar } from "../voice/VoiceBar.tsx";
import { Sidebar, type Tab } from "./Sidebar.tsx";

const PLAYER_SLOTS: PlayerSlots = {
  FirstVideo: AddChoices,
  PlaybackControls: PreviousAndNext,
  ViewerControls: () => (
    <>
      <SubtitleMenu />
      <PictureInPicture />
    </>
  ),
  Device,
  Notices: () => (
    <>
      <PollNotice />
      <Countdown />
      <WaitOverlay />
    </>
  ),
  Overlays: () => (
    <>
      <Danmaku />
      <FloatingReactions />
      <FullscreenChat />
      <Captions />
      <ManageDialog />
    </>
  ),
};

/** The side panel's tabs that this member may see. */
function tabsFor(room: RoomStore, mentions: number): Tab[] {
  return [
    room.can("chat.read") && {
      id: "chat",
      label: t("Chat"),
      icon: MessageSquare,
      Panel: ChatPanel,
      mentions,
    },
    room.can("playlist.read") && {
      id: "playlist",
      label: t("Playlist"),
      icon: ListVideo,
      Panel: PlaylistPanel,
      count: room.observe("playlist").value?.items.length,
    },
    room.can("members.read") && {
      id: "people",
      label: t("People"),
      icon: Users,
      Panel: PeoplePanel,
      count: room.observe("members").value?.count,
    },
  ].filter((tab) => tab !== false);
}

/** `onEnded` is called when the socket closes for good. The caller then asks the server why. */
export function Room({ id, onEnded }: { id: string; onEnded(): void }) {
  const [room, player] = useMemo(() => [new RoomStore(id), new PlayerState()] as const, [id]);
  useEffect(() => {
    room.connection.start();
    return () => room.connection.stop();
  }, [room]);
  const ended = room.ended.value;
  useEffect(() => {
    if (ended) onEnded();
  }, [ended]);

  if (ended) return null;
  return (
    <RoomContext.Provider value={room}>
      <PlayerContext.Provider value={player}>
        <Layout />
      </PlayerContext.Provider>
    </RoomContext.Provider>
  );
}

function Layout() {
  const room = useRoom();
  const name = room.observe("settings").value?.name;
  const mentions = useUnread().ids.value.length;
  useTitle(name && mentions ? `(${formatNumber(mentions)}) ${name}` : name);
  useRoleChangeToast();
  useNumberedNameToast();
  const desktop = useSignal(false);
  const openDesktop = () => (desktop.value = true);
  const menu: Entry[] = takesDesktopPlayers() ? [[DESKTOP_TITLE, MonitorPlay, openDesktop]] : [];
  return (
    <div class="room">
      <header class="room-header">
        <Brand />
        <h1 class="room-name truncate">
          <bdi>{name}</bdi>
        </h1>
        <div class="row">
          <JoinRequests />
          {takesDesktopPlayers() && (
            <Button class="wide-only" tone="quiet" icon={MonitorPlay} onClick={openDesktop}>
              {DESKTOP_TITLE}
            </Button>
          )}
          <InviteButton />
          <ClubButton />
          <SettingsButton />
          <LeaveButton />
          <AccountButton extras={menu} />
        </div>
      </header>
      <ConnectionBanner />
      <main class="room-main" data-player-keys>
        <Player slots={PLAYER_SLOTS} />
        <UploadStatus />
        <ClubNotes />
        <NowPlaying />
      </main>
      <Sidebar tabs={tabsFor(room, mentions)}>
        <VoiceBar />
      </Sidebar>
      <AddDialogs />
      {room.can("chat.read") && <MentionAlerts />}
      {desktop.value && <DesktopDialog onClose={() => (desktop.value = false)} />}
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
      <ReactionPicker />
      <DanmakuSwitch />
      <div class="item-actions">
        <ReadyCheckButton />
        <VoteToSkip />
      </div>
      <SyncBadge />
    </div>
  );
}

/** A node's restart is over sooner than this, and should not make the page jump. */
const BANNER_DELAY_MS = 1_500;

function ConnectionBanner() {
  const status = useRoom().connection.status.value;
  const reconnecting = useLasting(status === "reconnecting", BANNER_DELAY_MS);
  return (
    <div class="connection" role="status">
      {reconnecting && (
        <p class="connection-note row">
          <span class="spinner" />
          {t("Connection lost. Reconnecting…")}
        </p>
      )}
      {status === "blocked" && (
        <p class="connection-note row">
          <TriangleAlert size={16} aria-hidden="true" />
          {t(
            "The server answers, but its live connection does not open. A proxy is probably not passing WebSocket upgrades: whoever runs this server should forward the Upgrade and Connection headers.",
          )}
        </p>
      )}
    </div>
  );
}
