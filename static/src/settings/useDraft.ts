import { useSignal } from "@preact/signals";
import type { SettingsChange } from "../net/protocol.ts";
import { useRoom } from "../room/context.ts";
import { toast } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useSubmit.ts";

/** Holds only the settings that were touched, so that saving keeps another host's changes. */
export function useDraft(typed: () => SettingsChange = () => ({}), onSaved?: () => void) {
  const room = useRoom();
  const draft = useSignal<SettingsChange>({});
  const submit = useSubmit(async () => {
    await room.command("settings.update", { settings: { ...draft.value, ...typed() } });
    draft.value = {};
    onSaved?.();
    toast("Settings saved");
  });
  const change = (changes: SettingsChange) => {
    draft.value = { ...draft.value, ...changes };
  };
  return { saved: room.observe("settings").value, draft: draft.value, change, ...submit };
}
