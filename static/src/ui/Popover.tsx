import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";
import { direction } from "../language/current.ts";
import { IconButton } from "./Button.tsx";

interface PopoverProps {
  label: string;
  icon: LucideIcon;
  /** For the button. */
  class?: string;
  children: ComponentChildren;
}

/** An icon button, and a small panel beside it that Escape or a click elsewhere closes. */
export function Popover({ label, icon, children, ...props }: PopoverProps) {
  const id = useId();
  const panel = useRef<HTMLDivElement>(null);
  const place = ({ currentTarget }: Event) => {
    if (!panel.current) return;
    const { top, right, bottom, left } = (currentTarget as Element).getBoundingClientRect();
    const above = top > innerHeight - bottom;
    panel.current.dataset.side = above ? "above" : "below";
    panel.current.style.setProperty("--edge", `${above ? innerHeight - top : bottom}px`);
    panel.current.style.setProperty(
      "--end",
      `${direction === "rtl" ? left : innerWidth - right}px`,
    );
  };
  return (
    <>
      <IconButton label={label} icon={icon} popovertarget={id} onClick={place} {...props} />
      <div
        ref={panel}
        id={id}
        class="popover"
        popover="auto"
        dir={direction}
        role="dialog"
        aria-label={label}
      >
        {children}
      </div>
    </>
  );
}
