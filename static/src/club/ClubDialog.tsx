// A host's tools for a class or a club.
import { useSignal } from "@preact/signals";
import type { ComponentType } from "preact";
import type { Permission } from "../net/protocol.ts";
import { type RoomStore, useRoom } from "../room/store.ts";
import { Button } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { AttendanceSection } from "./AttendanceSection.tsx";
import { PollSection } from "./PollSection.tsx";
import { ScheduleSection } from "./ScheduleSection.tsx";

export const CLUB_TITLE = "Polls, schedule and attendance";

interface Section {
  label: string;
  needs: Permission;
  Body: ComponentType<{ onDone(): void }>;
}

const SECTIONS: Section[] = [
  { label: "Poll", needs: "chat.moderate", Body: PollSection },
  { label: "Schedule", needs: "playlist.manage", Body: ScheduleSection },
  { label: "Attendance", needs: "members.manage", Body: AttendanceSection },
];

export function clubSections(room: RoomStore): Section[] {
  return SECTIONS.filter(({ needs }) => room.can(needs));
}

export function ClubDialog({ onClose }: { onClose(): void }) {
  const sections = clubSections(useRoom());
  const chosen = useSignal<Section | undefined>(undefined);
  const current = sections.find((section) => section === chosen.value) ?? sections[0];
  if (!current) return null;
  return (
    <Dialog title={CLUB_TITLE} onClose={onClose}>
      <nav class="sections" aria-label="Sections">
        {sections.map((section) => (
          <Button
            key={section.label}
            tone="quiet"
            aria-current={section === current}
            onClick={() => (chosen.value = section)}
          >
            {section.label}
          </Button>
        ))}
      </nav>
      <current.Body onDone={onClose} />
    </Dialog>
  );
}
