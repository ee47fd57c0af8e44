import { useSignal } from "@preact/signals";
import { copyText } from "../ui/clipboard.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { toast } from "../ui/Toasts.tsx";

export function Copyable({ label, text }: { label: string; text: string }) {
  return (
    <input
      class="input"
      aria-label={label}
      readOnly
      value={text}
      onFocus={(event) => event.currentTarget.select()}
    />
  );
}

/** Copies an invite link. Render `fallback`: it shows the link if the browser refuses. */
export function useCopy() {
  const uncopied = useSignal<string | undefined>(undefined);
  const copy = async (link: string) => {
    if (await copyText(link)) toast("Invite link copied");
    else uncopied.value = link;
  };
  const fallback = uncopied.value && (
    <Dialog title="Share this link" onClose={() => (uncopied.value = undefined)}>
      <Copyable label="Invite link" text={uncopied.value} />
    </Dialog>
  );
  return { copy, fallback };
}
