import { useComputed } from "@preact/signals";
import {
  CircleAlert,
  Clapperboard,
  FolderOpen,
  Hourglass,
  type LucideIcon,
  Music,
  Play,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { usePlayer, useRoom } from "../room/context.ts";
import { FirstVideo } from "../room/slots.tsx";
import { Button } from "../ui/Button.tsx";
import { Loading } from "../ui/Page.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { CopyPicker } from "./CopyPicker.tsx";
import { sourceKind } from "./sources/kind.ts";
import { PROBLEMS } from "./sources/problems.ts";
import type { Transport } from "./transport.ts";

/** The server moves on within a second of the end, unless it believes another length. */
const OVERDUE_MS = 3_000;

interface CurtainProps {
  transport: Transport;
  onRetry(): void;
  onUnblock(): void;
}

/** What stands in front of the picture, or in its place, when it is not simply playing. */
export function Curtain({ transport, onRetry, onUnblock }: CurtainProps) {
  const playback = useRoom().observe("playback").value;
  const player = usePlayer();
  const playing = useComputed(() => transport.playing).value;
  const stuck = useOverdue(transport);
  const problem = player.problem.value;
  const loaded = player.loaded.value;

  if (!playback)
    return (
      <Centre>
        <Loading label="Connecting…" />
      </Centre>
    );
  if (!playback.item) return <NothingOn />;
  if (problem) {
    const { url } = playback.item;
    return (
      <Message icon={problem === "needs-copy" ? FolderOpen : CircleAlert} {...PROBLEMS[problem]}>
        <div class="row curtain-actions">
          {sourceKind(url) === "local" ? (
            <CopyPicker url={url} label="Choose file" tone="primary" />
          ) : (
            <>
              <a class="button button-quiet" href={url} target="_blank" rel="noreferrer">
                Open the link
              </a>
              <Button onClick={onRetry}>Try again</Button>
            </>
          )}
          {problem !== "needs-copy" && <WayOn text="If it plays for nobody," />}
        </div>
      </Message>
    );
  }
  if (playing && player.autoplay.value === "blocked") {
    return (
      <Message icon={Play} title="The room is watching" text="Your browser waits for a click.">
        <Button tone="primary" onClick={onUnblock}>
          Start watching
        </Button>
      </Message>
    );
  }
  if (!loaded)
    return (
      <Centre>
        <Loading label="Loading the video…" />
      </Centre>
    );
  if (stuck) {
    return (
      <Message
        icon={Hourglass}
        title="This has ended for you"
        text="Someone else's copy may be longer."
      >
        <WayOn text="If the room does not go on," />
      </Message>
    );
  }
  if (playing && !player.readyFor.value) {
    return (
      <Centre>
        <Loading label="Catching up…" />
      </Centre>
    );
  }
  if (!playing && transport.allowed && player.video.value) {
    // A larger target for the pointer; keyboards and screen readers have the control bar's.
    return (
      <Centre>
        <span class="player-big-play" aria-hidden="true" onClick={() => transport.play()}>
          <Play size={30} fill="currentColor" />
        </span>
      </Centre>
    );
  }
  if (loaded.picture) return null;
  return (
    <Centre>
      <Music class="muted" size={56} strokeWidth={1.25} aria-hidden="true" />
    </Centre>
  );
}

/** Whether the room has been playing on for a while past the end that this viewer knows. */
function useOverdue(transport: Transport): boolean {
  const playback = useRoom().observe("playback");
  const past = useComputed(() => Boolean(playback.value?.playing) && transport.finished).value;
  const [overdue, setOverdue] = useState(false);
  useEffect(() => {
    setOverdue(false);
    const timer = past ? setTimeout(() => setOverdue(true), OVERDUE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [past]);
  return past && overdue;
}

/** For an item that the server will not leave by itself. */
function WayOn({ text }: { text: string }) {
  const room = useRoom();
  const media = room.observe("playback").value?.media;
  if (media && room.can("playback.control")) {
    return (
      <Button onClick={() => room.command("playback.next", { media }).catch(toastError)}>
        Skip for everyone
      </Button>
    );
  }
  const remedy = room.can("playlist.add") ? "vote to skip it" : "ask a host to skip it";
  return (
    <p class="muted small">
      {text} {remedy}.
    </p>
  );
}

function NothingOn() {
  if (!useRoom().can("playlist.add")) {
    const text = "The video starts here as soon as a host picks one.";
    return <Message icon={Clapperboard} title="Nothing is playing yet" text={text} />;
  }
  const text =
    "Paste a link to a video file, a stream or YouTube, or use a file that you all have.";
  return (
    <Message icon={Clapperboard} title="What shall we watch?" text={text}>
      <FirstVideo />
    </Message>
  );
}

function Centre({ children }: { children: ComponentChildren }) {
  return <div class="player-centre">{children}</div>;
}

function Message(props: {
  icon: LucideIcon;
  title: string;
  text: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="curtain">
      <div class="curtain-message">
        <span class="icon-disc">
          <props.icon size={24} aria-hidden="true" />
        </span>
        <div role="status">
          <h2>{props.title}</h2>
          <p class="muted">{props.text}</p>
        </div>
        {props.children}
      </div>
    </div>
  );
}
