// What the room tells a viewer outside a wait: why it stands still, who is in trouble, where it got to.

import { useComputed, useSignal } from "@preact/signals";
import { CircleAlert, History, Pause, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { t } from "../language/text.ts";
import type { Playback } from "../net/protocol.ts";
import { usePlayer } from "../player/state.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { formatPosition } from "../ui/format.ts";
import { toastError } from "../ui/Toasts.tsx";
import { useLasting } from "../ui/useLasting.ts";
import { describeTroubles } from "./trouble.ts";

/** Of playing. The server keeps the place for twice as long. */
const OFFER_MS = 30_000;
/** Seconds. A place nearer than this is not worth a seek. */
const MIN_JUMP = 3;
const FRESH_MS = 6_000;

export function RoomNotes({ playback }: { playback: Playback }) {
  const room = useRoom();
  const { media, hold } = playback;
  if (!media) return null;
  const playAnyway = () => room.command("playback.play", { media, anyway: true }).catch(toastError);
  if (hold === "unplayable") {
    return (
      <div class="wait-banner row">
        <Pause size={16} aria-hidden="true" />
        <p class="grow">{t("Paused until someone can play this")}</p>
        {room.can("playback.control") && (
          <Button tone="quiet" onClick={playAnyway}>
            {t("Play anyway")}
          </Button>
        )}
      </div>
    );
  }
  return (
    <ResumeOffer key={media} media={media} playback={playback}>
      {hold === "empty" && (
        <p class="wait-banner row">
          <Pause size={16} aria-hidden="true" />
          {t("Paused when the last viewer left")}
        </p>
      )}
    </ResumeOffer>
  );
}

/** Shows `children` while there is nothing to offer. */
function ResumeOffer(props: { media: string; playback: Playback; children: ComponentChildren }) {
  const { media, playback } = props;
  const room = useRoom();
  const player = usePlayer();
  const over = useSignal(false);
  const place = useComputed(() => {
    const position = room.observe("places").value?.items[media]?.position ?? 0;
    return position > player.roomPosition.value + MIN_JUMP ? position : undefined;
  }).value;
  if (useLasting(playback.playing, OFFER_MS)) over.value = true;
  if (!place || over.value || playback.wait || !room.can("playback.control"))
    return <>{props.children}</>;
  const dismiss = () => {
    over.value = true;
  };
  const resume = () =>
    room.command("playback.seek", { media, position: place }).then(dismiss, toastError);
  return (
    <div class="wait-banner wait-offer row">
      <Button tone="primary" icon={History} onClick={resume}>
        {t("Resume from {position}", { position: formatPosition(place) })}
      </Button>
      <IconButton label={t("Do not resume")} icon={X} onClick={dismiss} />
    </div>
  );
}

export function Troubles() {
  const room = useRoom();
  const readiness = room.observe("readiness").value;
  const lines = readiness ? describeTroubles(readiness, room.observe("me").value?.user) : [];
  return lines.length ? <TroubleLines key={lines.join()} lines={lines} /> : null;
}

/** Once they have been read, they come and go with the controls. */
function TroubleLines({ lines }: { lines: string[] }) {
  return (
    <div class="wait-troubles row small" data-read={useLasting(true, FRESH_MS)}>
      <CircleAlert size={16} aria-hidden="true" />
      <p>{lines.reduce((first, second) => t("{first}. {second}", { first, second }))}</p>
    </div>
  );
}
