import type { LucideIcon } from "lucide-preact";
import { useRef } from "preact/hooks";
import { IconButton } from "../ui/Button.tsx";
import { toastError } from "../ui/Toasts.tsx";

interface FileButtonProps {
  label: string;
  icon: LucideIcon;
  tone?: "plain";
  accept?: string;
  multiple?: boolean;
  onChosen(files: [File, ...File[]]): Promise<unknown>;
}

export function FileButton({ accept, multiple, onChosen, ...button }: FileButtonProps) {
  const picker = useRef<HTMLInputElement>(null);
  const take = (input: HTMLInputElement) => {
    const [first, ...rest] = input.files ?? [];
    input.value = "";
    if (first) onChosen([first, ...rest]).catch(toastError);
  };
  return (
    <>
      <IconButton {...button} onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        hidden
        accept={accept}
        multiple={multiple}
        onChange={(event) => take(event.currentTarget)}
      />
    </>
  );
}
