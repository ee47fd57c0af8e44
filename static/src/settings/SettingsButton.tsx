import { useSignal } from "@preact/signals";
import { Settings } from "lucide-preact";
import type { ComponentType } from "preact";
import { InvitesSection } from "../invites/InvitesSection.tsx";
import type { Permission } from "../net/protocol.ts";
import { hasEdits } from "../people/drafts.tsx";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { BotsSection } from "./BotsSection.tsx";
import { ChatSection } from "./ChatSection.tsx";
import { RolesSection, RoomSection } from "./forms.tsx";
import { HistorySection } from "./HistorySection.tsx";
import { MutedSection } from "./MutedSection.tsx";
import { RemovedSection } from "./RemovedSection.tsx";

interface Section {
  /** Also the name of its form's draft. */
  label: string;
  needs: Permission;
  Body: ComponentType;
}

const SECTIONS: Section[] = [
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
  const [first, ...others] = SECTIONS.filter(({ needs }) => room.can(needs));
  return first && room.observe("settings").value ? <Opener sections={[first, ...others]} /> : null;
}

function Opener({ sections }: { sections: [Section, ...Section[]] }) {
  const room = useRoom();
  const chosen = useSignal<Section | undefined>(undefined);
  const current = sections.find((section) => section === chosen.value) ?? sections[0];
  return (
    <>
      <IconButton
        label="Room settings"
        icon={Settings}
        onClick={() => (chosen.value = sections[0])}
      />
      {chosen.value && (
        <Dialog title="Room settings" onClose={() => (chosen.value = undefined)}>
          <nav class="sections" aria-label="Sections">
            {sections.map((section) => (
              <Button
                key={section.label}
                tone="quiet"
                aria-current={section === current}
                data-edited={hasEdits(room, section.label)}
                onClick={() => (chosen.value = section)}
              >
                {section.label}
              </Button>
            ))}
          </nav>
          <current.Body />
        </Dialog>
      )}
    </>
  );
}
