import { useRef } from "preact/hooks";
import { toastError } from "./Toasts.tsx";

/** Render `input`, and call `open` from a click. A failure of `onChosen` shows as a toast. */
export function useFilePicker(
  onChosen: (files: [File, ...File[]]) => Promise<unknown>,
  options: { accept?: string; multiple?: boolean } = {},
) {
  const picker = useRef<HTMLInputElement>(null);
  const take = (input: HTMLInputElement) => {
    const [first, ...rest] = input.files ?? [];
    input.value = "";
    if (first) onChosen([first, ...rest]).catch(toastError);
  };
  return {
    open: () => picker.current?.click(),
    input: (
      <input
        ref={picker}
        type="file"
        hidden
        {...options}
        onChange={(event) => take(event.currentTarget)}
      />
    ),
  };
}
