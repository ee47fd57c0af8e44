// What the player tells the viewer: why nothing is playing, or what is wrong with what plays.

import { useComputed, useSignal, useSignalEffect } from "@preact/signals";
import {
  CircleAlert,
  Clapperboard,
  FolderOpen,
  Hourglass,
  type LucideIcon,
  Music,
  Play,
  Volume2,
  X,
} from "lucide-preact";
import type { ComponentChildren, ComponentType } from "preact";
import { t } from "../language/text.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Loading } from "../ui/Page.tsx";
import { toast, toastError } from "../ui/Toasts.tsx";
import { useFilePicker } from "../ui/useFilePicker.tsx";
import { useLasting } from "../ui/useLasting.ts";
import { type Gestures, NOT_ALLOWED } from "./gestures.ts";
import { sourceKind } from "./sources/kind.ts";
import { chooseLocalCopy, localCopyFor } from "./sources/local.ts";
import { MISSING_PART_WARNINGS } from "./sources/missing.ts";
import { kindOf, PROBLEMS, type Problem } from "./sources/problems.ts";
import { usePlayer } from "./state.ts";

/** The server moves on within a second of the end, unless it was told another duration. */
const OVERDUE_MS = 3_000;

interface StatusOverlayProps {
  gestures: Gestures;
  FirstVideo: ComponentType;
  onRetry(): void;
  onUnblock(): void;
}

/** Shown over the picture, or instead of it, whenever it is not simply playing. */
export function StatusOverlay({ gestures, FirstVideo, onRetry, onUnblock }: StatusOverlayProps) {
  const playback = useRoom().observe("playback").value;
  const player = usePlayer();
  const playing = useComputed(() => gestures.playing).value;
  const stuck = useOverdue(gestures);
  usePresses(gestures);
  const problem = player.problem.value;
  const loaded = player.loaded.value;

  if (!playback) return <Busy label={t("Connecting…")} />;
  if (!playback.item) return <NothingPlaying FirstVideo={FirstVideo} />;
  if (player.replacing.value) return <Replacement FirstVideo={FirstVideo} />;
  if (problem) return <Failure problem={problem} url={playback.item.url} onRetry={onRetry} />;
  if (playing && player.autoplay.value === "blocked") {
    return (
      <Message
        icon={Play}
        title={t("The room is watching")}
        text={t("Your browser waits for a click.")}
      >
        <Button tone="primary" onClick={onUnblock}>
          {t("Start watching")}
        </Button>
      </Message>
    );
  }
  if (player.waiting.value) return <Busy label={player.waiting.value} />;
  if (!loaded && !player.readyFor.value) return <Busy label={t("Loading the video…")} />;
  if (stuck) {
    return (
      <Message
        icon={Hourglass}
        title={t("This has ended for you")}
        text={t("Someone else's copy may be longer.")}
      >
        <SkipOffer
          vote={t("If the room does not go on, vote to skip it.")}
          ask={t("If the room does not go on, ask a host to skip it.")}
        />
      </Message>
    );
  }
  if (playing && !player.readyFor.value) return <Busy label={t("Catching up…")} />;
  if (!playing && gestures.allowed && player.video.value) {
    // A larger target for the pointer; keyboards and screen readers have the control bar's.
    return (
      <Centre>
        <span class="player-big-play" aria-hidden="true" onClick={() => gestures.play()}>
          <Play size={30} fill="currentColor" />
        </span>
      </Centre>
    );
  }
  if (!loaded || loaded.picture) return null;
  return (
    <Centre>
      <Music class="muted" size={56} strokeWidth={1.25} aria-hidden="true" />
    </Centre>
  );
}

function Replacement({ FirstVideo }: { FirstVideo: ComponentType }) {
  const { replacing } = usePlayer();
  const how = t("Choose the file from this device and upload it, or add it from the library.");
  return (
    <Message icon={FolderOpen} title={t("Let the server convert it")} text={how}>
      <FirstVideo />
      <Button onClick={() => (replacing.value = false)}>{t("Back")}</Button>
    </Message>
  );
}

function UploadOffer({ tone }: { tone?: "primary" }) {
  const { replacing } = usePlayer();
  if (!useRoom().can("playlist.add")) return null;
  return (
    <Button tone={tone} onClick={() => (replacing.value = true)}>
      {t("Upload it…")}
    </Button>
  );
}

function Failure({ problem, url, onRetry }: { problem: Problem; url: string; onRetry(): void }) {
  const mayAdd = useRoom().can("playlist.add");
  const source = sourceKind(url);
  const { title, text, accept } =
    typeof problem === "string" ? { ...PROBLEMS[problem], accept: undefined } : problem;
  const undecodable = kindOf(problem) === "codec";
  const convertible = undecodable && source !== "film" && source !== "youtube";
  const otherwise = convertible
    ? t("Ask a host to upload the file, or try another browser.")
    : t("Try another browser.");
  const playAnyway = () => {
    accept?.();
    onRetry();
  };
  return (
    <Message
      icon={problem === "needs-copy" ? FolderOpen : CircleAlert}
      title={title}
      text={undecodable && !(convertible && mayAdd) ? otherwise : text}
    >
      <div class="row player-status-actions">
        {convertible && <UploadOffer tone="primary" />}
        {problem === "unexplained" && <UploadOffer />}
        {source === "local" && (
          <CopyPicker
            url={url}
            label={t("Choose file")}
            tone={convertible ? undefined : "primary"}
          />
        )}
        {source !== "local" && source !== "film" && (
          <a class="button button-quiet" href={url} target="_blank" rel="noreferrer">
            {t("Open the link")}
          </a>
        )}
        {accept && <Button onClick={playAnyway}>{t("Play it anyway")}</Button>}
        {!accept && problem !== "needs-copy" && <Button onClick={onRetry}>{t("Try again")}</Button>}
        {problem !== "needs-copy" && (
          <SkipOffer
            vote={t("If it plays for nobody, vote to skip it.")}
            ask={t("If it plays for nobody, ask a host to skip it.")}
          />
        )}
      </div>
    </Message>
  );
}

/** An embedded player's own play and pause act like the control bar's. */
function usePresses(gestures: Gestures): void {
  const { pressed } = usePlayer();
  useSignalEffect(() => {
    const action = pressed.value;
    if (!action) return;
    pressed.value = undefined;
    if (gestures.allowed) gestures[action]();
    else toast(NOT_ALLOWED);
  });
}

/** Whether the room has been playing on for a while past the end that this viewer knows. */
function useOverdue(gestures: Gestures): boolean {
  const playback = useRoom().observe("playback");
  const past = useComputed(() => Boolean(playback.value?.playing) && gestures.finished).value;
  return useLasting(past, OVERDUE_MS);
}

/** For an item that the server will not move past by itself. */
function SkipOffer({ vote, ask }: { vote: string; ask: string }) {
  const room = useRoom();
  const media = room.observe("playback").value?.media;
  if (media && room.can("playback.control")) {
    return (
      <Button onClick={() => room.command("playback.next", { media }).catch(toastError)}>
        {t("Skip for everyone")}
      </Button>
    );
  }

  return <p class="muted small">{room.can("playlist.add") ? vote : ask}</p>;
}

function NothingPlaying({ FirstVideo }: { FirstVideo: ComponentType }) {
  if (!useRoom().can("playlist.add")) {
    const text = t("The video starts here as soon as a host picks one.");
    return <Message icon={Clapperboard} title={t("Nothing is playing yet")} text={text} />;
  }
  const text = t("Choose a film, drop a file here, or paste a link.");
  return (
    <Message icon={Clapperboard} title={t("What shall we watch?")} text={text}>
      <FirstVideo />
    </Message>
  );
}

function Busy({ label }: { label: string }) {
  return (
    <Centre>
      <Loading label={label} />
    </Centre>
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
    <div class="player-status">
      <div class="player-status-message">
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

/** Warnings about a video that does play. */
export function Hints({ onUnblock }: { onUnblock(): void }) {
  const player = usePlayer();
  const item = useRoom().observe("playback").value?.item;
  const loaded = player.loaded.value;
  if (!item || !loaded || player.problem.value || player.replacing.value) return null;
  return (
    <div class="player-hints">
      {player.autoplay.value === "muted" && (
        <Button tone="primary" icon={Volume2} onClick={onUnblock}>
          {t("Turn sound on")}
        </Button>
      )}
      {localCopyFor(item.url)?.matches === false && (
        <Warning
          text={t("Your file differs from the one that was added, so scenes may not line up.")}
        >
          <CopyPicker url={item.url} label={t("Choose another")} />
        </Warning>
      )}
      {loaded.missingParts.slice(0, 1).map((part) => (
        <Warning key={part} text={MISSING_PART_WARNINGS[part]}>
          <UploadOffer />
        </Warning>
      ))}
      {player.notes.value.map((note) => (
        <Warning key={note} text={note} />
      ))}
      {!loaded.seekable && loaded.duration < Infinity && (
        <Warning
          text={t("This video's host does not support range requests, so seeking is slow.")}
        />
      )}
    </div>
  );
}

function Warning({ text, children }: { text: string; children?: ComponentChildren }) {
  const dismissed = useSignal(false);
  const dismiss = () => {
    dismissed.value = true;
  };
  return (
    <div class="player-warning row small" role="alert" hidden={dismissed.value}>
      <p class="grow">{text}</p>
      {children}
      <IconButton label={t("Dismiss")} icon={X} onClick={dismiss} />
    </div>
  );
}

/** Asks for this viewer's copy of the local file at `url`. */
function CopyPicker(props: { url: string; label: string; tone?: "primary" }) {
  const picker = useFilePicker(([file]) => chooseLocalCopy(props.url, file));
  return (
    <>
      <Button tone={props.tone} onClick={picker.open}>
        {props.label}
      </Button>
      {picker.input}
    </>
  );
}
