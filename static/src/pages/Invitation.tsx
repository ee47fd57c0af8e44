// What the join page says of the room: who invited you to it, and what is on.
import { Clapperboard, Mail } from "lucide-preact";
import { Note } from "../club/notes.tsx";
import { t } from "../language/text.ts";
import type { JoinPreview } from "../room/store.ts";

export function Invitation({ room: { invited_by: name, showing } }: { room: JoinPreview }) {
  const title = showing?.title ?? "";
  return (
    <>
      {name && <Note icon={Mail}>{t("{name} invited you.", { name })}</Note>}
      {showing && (
        <Note icon={Clapperboard}>
          {showing.playing ? t("Now playing: {title}", { title }) : t("Paused: {title}", { title })}
        </Note>
      )}
    </>
  );
}
