import { Users } from "lucide-preact";
import { InviteButton } from "../invites/InviteButton.tsx";
import type { Plugs } from "../room/plugs.ts";
import { SettingsButton } from "../settings/SettingsButton.tsx";
import { LeaveButton } from "./LeaveButton.tsx";
import { PeoplePanel } from "./PeoplePanel.tsx";
import { WaitingButton } from "./WaitingButton.tsx";

export const peoplePlugs: Plugs = {
  tabs: (room) => [
    room.can("members.read") && {
      label: "People",
      icon: Users,
      Panel: PeoplePanel,
      count: room.observe("members").value?.count,
    },
  ],
  HeaderActions: () => (
    <>
      <WaitingButton />
      <InviteButton />
      <SettingsButton />
      <LeaveButton />
    </>
  ),
};
