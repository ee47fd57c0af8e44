import { useSignal } from "@preact/signals";
import { Settings } from "lucide-preact";
import { InvitesSection } from "../invites/InvitesSection.tsx";
import { t } from "../language/text.ts";
import type { Permission } from "../net/protocol.ts";
import { hasEdits } from "../people/drafts.tsx";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { type Section, SectionsDialog } from "../ui/SectionsDialog.tsx";
import { BotsSection } from "./BotsSection.tsx";
import { ChatSection } from "./ChatSection.tsx";
import { HistorySection } from "./HistorySection.tsx";
import { MutedSection } from "./MutedSection.tsx";
import { RemovedSection } from "./RemovedSection.tsx";
import { RolesSection } from "./RolesSection.tsx";
import { RoomSection } from "./RoomSection.tsx";

/** `form` is the name of the section's draft. */
type FormSection = Section & { form: string; needs: Permission };

const SECTIONS: FormSection[] = [
  { form: "Room", label: t("Room"), needs: "settings.manage", Body: RoomSection },
  { form: "Roles", label: t("Roles"), needs: "settings.manage", Body: RolesSection },
  { form: "Invites", label: t("Invites"), needs: "invites.manage", Body: InvitesSection },
  { form: "Chat", label: t("Chat"), needs: "chat.moderate", Body: ChatSection },
  { form: "Muted", label: t("people::Muted"), needs: "members.manage", Body: MutedSection },
  { form: "Removed", label: t("people::Removed"), needs: "members.manage", Body: RemovedSection },
  { form: "Bots", label: t("Bots"), needs: "members.manage", Body: BotsSection },
  { form: "History", label: t("History"), needs: "members.manage", Body: HistorySection },
];

export function SettingsButton() {
  const room = useRoom();
  const sections = SECTIONS.filter(({ needs }) => room.can(needs));
  return sections[0] && room.observe("settings").value ? <Opener sections={sections} /> : null;
}

function Opener({ sections }: { sections: FormSection[] }) {
  const room = useRoom();
  const open = useSignal(false);
  return (
    <>
      <IconButton label={t("Room settings")} icon={Settings} onClick={() => (open.value = true)} />
      {open.value && (
        <SectionsDialog
          title={t("Room settings")}
          sections={sections}
          isEdited={({ form }) => hasEdits(room, form)}
          onClose={() => (open.value = false)}
        />
      )}
    </>
  );
}
