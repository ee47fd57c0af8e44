import { useEffect } from "preact/hooks";
import { inviteInAddress, showInvite } from "../net/route.ts";
import { useRoom } from "../room/context.ts";
import { generalInvite, isForAnyone } from "./rules.ts";

/** People share what is in the address bar, so a host's holds a link that works for anyone. */
export function SharedAddress() {
  const room = useRoom();
  const invites = room.observe("invites").value?.items;
  useEffect(() => {
    if (!invites) return;
    const fit = invites.filter(isForAnyone);
    // One that works stays: a fresh link on a projector would let a removed pupil straight back in.
    if (fit.some(({ code }) => code === inviteInAddress())) return;
    showInvite(room.id, (generalInvite(fit) ?? fit.at(-1))?.code);
  }, [invites]);
  return null;
}
