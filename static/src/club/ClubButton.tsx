// A host's tools for a class or a club.

import { useSignal } from "@preact/signals";
import { Presentation } from "lucide-preact";
import { t } from "../language/text.ts";
import type { Permission } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { type Section, SectionsDialog } from "../ui/SectionsDialog.tsx";
import { AttendanceSection } from "./AttendanceSection.tsx";
import { PollSection } from "./PollSection.tsx";
import { ScheduleSection } from "./ScheduleSection.tsx";

const TITLE = t("Polls, schedule and attendance");

const SECTIONS: (Section & { needs: Permission })[] = [
  { label: t("Poll"), needs: "chat.moderate", Body: PollSection },
  { label: t("noun::Schedule"), needs: "playlist.manage", Body: ScheduleSection },
  { label: t("Attendance"), needs: "members.manage", Body: AttendanceSection },
];

export function ClubButton() {
  const room = useRoom();
  const sections = SECTIONS.filter(({ needs }) => room.can(needs));
  return sections[0] ? <Opener sections={sections} /> : null;
}

function Opener({ sections }: { sections: Section[] }) {
  const open = useSignal(false);
  const show = (shown: boolean) => () => (open.value = shown);
  return (
    <>
      <IconButton class="club-button" label={TITLE} icon={Presentation} onClick={show(true)} />
      {open.value && <SectionsDialog title={TITLE} sections={sections} onClose={show(false)} />}
    </>
  );
}
