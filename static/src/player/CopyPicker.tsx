import { useRef } from "preact/hooks";
import { Button } from "../ui/Button.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { chooseLocalCopy } from "./sources/local.ts";

/** Asks for this viewer's copy of the local file at `url`. */
export function CopyPicker(props: { url: string; label: string; tone?: "primary" }) {
  const input = useRef<HTMLInputElement>(null);
  const choose = (picker: HTMLInputElement) => {
    const file = picker.files?.[0];
    picker.value = "";
    if (file) chooseLocalCopy(props.url, file).catch(toastError);
  };
  return (
    <>
      <Button tone={props.tone} onClick={() => input.current?.click()}>
        {props.label}
      </Button>
      <input ref={input} type="file" hidden onChange={(event) => choose(event.currentTarget)} />
    </>
  );
}
