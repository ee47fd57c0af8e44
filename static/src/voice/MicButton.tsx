import { Mic, MicOff } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import { IconButton } from "../ui/Button.tsx";
import { micMuted, pushed, pushToTalk } from "./state.ts";

const TAKES_TEXT = "textarea, select, input:not([type=range], [type=radio], [type=checkbox])";

export function MicButton() {
  if (pushToTalk.value) return <PushButton />;
  return (
    <IconButton
      label={micMuted.value ? t("Turn microphone on") : t("Turn microphone off")}
      icon={micMuted.value ? MicOff : Mic}
      tone={micMuted.value ? "danger" : "plain"}
      onClick={() => (micMuted.value = !micMuted.value)}
    />
  );
}

function release(): void {
  pushed.value = false;
}

/** The letter, or its place on a keyboard that has no Latin letters. */
function isTalkKey({ key, code }: KeyboardEvent): boolean {
  return /^[a-z]$/i.test(key) ? key.toLowerCase() === "v" : code === "KeyV";
}

function pushByKey(event: KeyboardEvent): void {
  if (!isTalkKey(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!(event.target as Element).closest(TAKES_TEXT)) pushed.value = true;
}

function PushButton() {
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener("keydown", pushByKey, { signal });
    addEventListener("keyup", (event) => isTalkKey(event) && release(), { signal });
    // A key that is let go in another window sends nothing here.
    addEventListener("blur", release, { signal });
    return () => {
      listening.abort();
      release();
    };
  }, []);
  const byOwnKey = ({ key, type }: KeyboardEvent) => {
    if (key === " " || key === "Enter") pushed.value = type === "keydown";
  };
  return (
    <IconButton
      class="voice-push"
      label={t("Hold to talk (V)")}
      icon={pushed.value ? Mic : MicOff}
      tone={pushed.value ? "primary" : "plain"}
      aria-pressed={pushed.value}
      data-repeatable
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        pushed.value = true;
      }}
      onLostPointerCapture={release}
      onKeyDown={byOwnKey}
      onKeyUp={byOwnKey}
      onBlur={release}
      onContextMenu={(event) => event.preventDefault()}
    />
  );
}
