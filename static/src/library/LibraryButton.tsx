import { useSignal } from "@preact/signals";
import { Library } from "lucide-preact";
import type { ComponentProps } from "preact";
import { t } from "../language/text.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { LibraryDialog } from "./LibraryDialog.tsx";

/** Opens the library. Without children it shows only its icon. */
export function LibraryButton(props: Omit<ComponentProps<typeof Button>, "onClick" | "icon">) {
  const open = useSignal(false);
  const button = { ...props, icon: Library, onClick: () => (open.value = true) };
  return (
    <>
      {props.children ? (
        <Button {...button} />
      ) : (
        <IconButton label={t("Add from the library")} tone="plain" {...button} />
      )}
      {open.value && <LibraryDialog onClose={() => (open.value = false)} />}
    </>
  );
}
