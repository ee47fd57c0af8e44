import type { LucideIcon } from "lucide-preact";
import type { ComponentProps } from "preact";
import "./doubleClicks.ts";

type Native = Omit<ComponentProps<"button">, "class" | "icon">;

interface ButtonProps extends Native {
  tone?: "plain" | "primary" | "quiet" | "danger";
  icon?: LucideIcon;
  class?: string;
}

export function Button({ tone = "plain", icon: Icon, children, ...props }: ButtonProps) {
  return (
    <button type="button" {...props} class={`button button-${tone} ${props.class ?? ""}`}>
      {Icon && <Icon size={17} aria-hidden="true" />}
      {children}
    </button>
  );
}

/** A button that shows only an icon. `label` is its tooltip and its accessible name. */
export function IconButton({
  label,
  icon: Icon,
  tone = "quiet",
  ...props
}: ButtonProps & { label: string; icon: LucideIcon }) {
  return (
    <Button
      aria-label={label}
      title={label}
      tone={tone}
      {...props}
      class={`button-icon ${props.class ?? ""}`}
    >
      <Icon size={19} aria-hidden="true" />
    </Button>
  );
}
