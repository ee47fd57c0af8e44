// Labelled checkboxes and selects.
import "./choices.css";
import { useId } from "preact/hooks";
import type { Permission } from "../net/protocol.ts";
import { PERMISSION_NAMES, PERMISSIONS } from "./roles.ts";

interface CheckProps {
  label: string;
  checked: boolean;
  disabled?: boolean;
  onChange(checked: boolean): void;
}

export function Check({ label, onChange, ...props }: CheckProps) {
  return (
    <label class="check">
      <input
        type="checkbox"
        {...props}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      {label}
    </label>
  );
}

interface SelectProps<Value extends string> {
  label: string;
  value: Value;
  options: (readonly [Value, string])[];
  onChange(value: Value): void;
}

export function Select<Value extends string>(props: SelectProps<Value>) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      <select
        id={id}
        class="input"
        value={props.value}
        onChange={(event) => props.onChange(event.currentTarget.value as Value)}
      >
        {props.options.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </div>
  );
}

export function PermissionChecks(props: {
  legend: string;
  chosen: readonly Permission[];
  /** Whether the person choosing may turn this one on. */
  grantable(permission: Permission): boolean;
  onChange(permission: Permission, on: boolean): void;
}) {
  return (
    <fieldset class="permission-checks">
      <legend>{props.legend}</legend>
      {PERMISSIONS.map((permission) => (
        <Check
          key={permission}
          label={PERMISSION_NAMES[permission]}
          checked={props.chosen.includes(permission)}
          disabled={!props.grantable(permission)}
          onChange={(on) => props.onChange(permission, on)}
        />
      ))}
    </fieldset>
  );
}

/** Values are seconds, or "" for ever. */
export const LIFETIMES: [string, string][] = [
  ["", "Never"],
  ["3600", "In an hour"],
  ["86400", "In a day"],
  ["604800", "In a week"],
  ["2592000", "In 30 days"],
];
