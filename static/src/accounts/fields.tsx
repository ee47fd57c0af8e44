import type { Signal } from "@preact/signals";
import { Check } from "../people/Choices.tsx";
import { Field } from "../ui/Field.tsx";

interface Bound<Value> {
  label: string;
  value: Signal<Value>;
}

export function Username({ value }: { value: Signal<string> }) {
  return <Field label="Username" value={value} autocomplete="username" required />;
}

export function CurrentPassword(props: Bound<string>) {
  return <Field {...props} type="password" autocomplete="current-password" required />;
}

export function NewPassword(props: Bound<string>) {
  const hint = "At least 8 characters.";
  return <Field {...props} type="password" autocomplete="new-password" hint={hint} required />;
}

export function Checkbox({ label, value }: Bound<boolean>) {
  const set = (checked: boolean) => {
    value.value = checked;
  };
  return <Check label={label} checked={value.value} onChange={set} />;
}
