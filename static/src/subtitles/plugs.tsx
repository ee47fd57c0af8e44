import type { Plugs } from "../room/plugs.ts";
import { Captions } from "./Captions.tsx";
import { ManageDialog } from "./ManageDialog.tsx";
import { SubtitleMenu } from "./SubtitleMenu.tsx";

export const subtitlePlugs: Plugs = {
  Overlays: () => (
    <>
      <Captions />
      <ManageDialog />
    </>
  ),
  ViewerControls: SubtitleMenu,
};
