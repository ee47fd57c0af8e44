import { Users } from "lucide-preact";
import type { Plugs } from "../room/plugs.ts";
import { InviteButton } from "./InviteButton.tsx";
import { PeoplePanel } from "./PeoplePanel.tsx";

export const peoplePlugs: Plugs = {
  tabs: (room) => [
    room.can("members.read") && {
      label: "People",
      icon: Users,
      Panel: PeoplePanel,
      count: room.observe("members").value?.count,
    },
  ],
  HeaderActions: InviteButton,
};
