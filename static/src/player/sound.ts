import { remembered } from "../ui/remembered.ts";

// Each viewer's own; never sent to the room.
export const volume = remembered("volume", 1);
export const muted = remembered("muted", false);
