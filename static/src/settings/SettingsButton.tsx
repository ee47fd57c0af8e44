import { useSignal } from "@preact/signals";
import { Settings } from "lucide-preact";
import { InvitesSection } from "../invites/InvitesSection.tsx";
import type { Permission } from "../net/protocol.ts";
import { hasEdits } from "../people/drafts.tsx";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { type Section, SectionsDialog } from "../ui/SectionsDialog.tsx";
import { BotsSection } from "./BotsSection.tsx";
import { ChatSection } from "./ChatSection.tsx";
import { RolesSection, RoomSection } from "./forms.tsx";
import { HistorySection } from "./HistorySection.tsx";
import { MutedSection } from "./MutedSection.tsx";
import { RemovedSection } from "./RemovedSection.tsx";

/** A label is also the name of its form's draft. */
const SECTIONS: (Section & { needs: Permission })[] = [
  { label: "Room", needs: "settings.manage", Body: RoomSection },
  { label: "Roles", needs: "settings.manage", Body: RolesSection },
  { label: "Invites", needs: "invites.manage", Body: InvitesSection },
  { label: "Chat", needs: "chat.moderate", Body: ChatSection },
  { label: "Muted", needs: "members.manage", Body: MutedSection },
  { label: "Removed", needs: "members.manage", Body: RemovedSection },
  { label: "Bots", needs: "members.manage", Body: BotsSection },
  { label: "History", needs: "members.manage", Body: HistorySection },
];

export function SettingsButton() {
  const room = useRoom();
  const sections = SECTIONS.filter(({ needs }) => room.can(needs));
  return sections[0] && room.observe("settings").value ? <Opener sections={sections} /> : null;
}

function Opener({ sections }: { sections: Section[] }) {
  const room = useRoom();
  const open = useSignal(false);
  return (
    <>
      <IconButton label="Room settings" icon={Settings} onClick={() => (open.value = true)} />
      {open.value && (
        <SectionsDialog
          title="Room settings"
          sections={sections}
          isEdited={({ label }) => hasEdits(room, label)}
          onClose={() => (open.value = false)}
        />
      )}
    </>
  );
}
