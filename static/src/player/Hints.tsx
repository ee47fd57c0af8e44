import { useSignal } from "@preact/signals";
import { Volume2, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { usePlayer, useRoom } from "../room/context.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { CopyPicker } from "./CopyPicker.tsx";
import { localCopyFor } from "./sources/local.ts";

/** Things worth knowing about a video that does play. */
export function Hints({ onUnblock }: { onUnblock(): void }) {
  const player = usePlayer();
  const item = useRoom().observe("playback").value?.item;
  const loaded = player.loaded.value;
  if (!item || !loaded || player.problem.value) return null;
  return (
    <div class="player-hints">
      {player.autoplay.value === "muted" && (
        <Button tone="primary" icon={Volume2} onClick={onUnblock}>
          Turn sound on
        </Button>
      )}
      {localCopyFor(item.url)?.matches === false && (
        <Warning text="Your file differs from the one that was added, so scenes may not line up.">
          <CopyPicker url={item.url} label="Choose another" />
        </Warning>
      )}
      {!loaded.seekable && loaded.duration < Infinity && (
        <Warning text="This video's host does not support range requests, so seeking is slow." />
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
      <IconButton label="Dismiss" icon={X} onClick={dismiss} />
    </div>
  );
}
