// The browser floats the player's own video element, so the follower keeps it in step as ever.
import { useSignal } from "@preact/signals";
import { PictureInPicture2 } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import { usePlayer } from "../player/state.ts";
import { IconButton } from "../ui/Button.tsx";
import { toast } from "../ui/Toasts.tsx";

function leave(): void {
  if (document.pictureInPictureElement) document.exitPictureInPicture().catch(() => {});
}

export function PictureInPicture() {
  const { video, loaded } = usePlayer();
  const element = loaded.value?.picture === false ? null : video.value;
  if (!document.pictureInPictureEnabled || !element) return null;
  return <Toggle video={element} ready={Boolean(loaded.value)} />;
}

/** It stays from one item to the next, and closes the window once there is no picture for it. */
function Toggle({ video, ready }: { video: HTMLVideoElement; ready: boolean }) {
  const floating = useSignal(false);
  useEffect(() => {
    const listening = new AbortController();
    const update = () => (floating.value = document.pictureInPictureElement === video);
    for (const type of ["enterpictureinpicture", "leavepictureinpicture"]) {
      video.addEventListener(type, update, { signal: listening.signal });
    }
    return () => {
      listening.abort();
      leave();
    };
  }, [video]);
  const enter = () =>
    video
      .requestPictureInPicture()
      .catch(() => toast(t("This browser refused picture in picture."), "error"));
  return (
    <IconButton
      class="controls-float"
      label={t("Picture in picture")}
      title={t("Picture in picture, without subtitles")}
      icon={PictureInPicture2}
      aria-pressed={floating.value}
      disabled={!ready && !floating.value}
      onClick={floating.value ? leave : enter}
    />
  );
}
