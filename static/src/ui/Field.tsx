// Labelled form controls.
import type { Signal } from "@preact/signals";
import { useId } from "preact/hooks";

interface FieldProps {
  label: string;
  value: Signal<string>;
  hint?: string;
  type?: "text" | "password" | "number" | "date" | "datetime-local";
  placeholder?: string;
  autocomplete?: string;
  maxLength?: number;
  required?: boolean;
}

/** A labelled text box, bound to a signal. For a bare input or select, use class "input". */
export function Field({ label, hint, value, type = "text", ...props }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        class="input"
        type={type as "text"}
        dir={type === "text" && value.value ? "auto" : undefined}
        aria-describedby={hint && `${id}-hint`}
        value={value.value}
        onInput={(event) => {
          value.value = event.currentTarget.value;
        }}
        {...props}
      />
      {hint && (
        <p id={`${id}-hint`} class="muted small">
          {hint}
        </p>
      )}
    </div>
  );
}

interface LinesFieldProps extends Pick<FieldProps, "label" | "value" | "maxLength"> {
  hint: string;
  rows: number;
}

/** A <Field> of several lines. */
export function LinesField({ label, hint, value, ...props }: LinesFieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <textarea
        id={id}
        class="input"
        dir="auto"
        aria-describedby={`${id}-hint`}
        value={value.value}
        onInput={(event) => {
          value.value = event.currentTarget.value;
        }}
        {...props}
      />
      <p id={`${id}-hint`} class="muted small">
        {hint}
      </p>
    </div>
  );
}

export function FormError({ message }: { message: string | undefined }) {
  return message ? (
    <p class="form-error" role="alert">
      {message}
    </p>
  ) : null;
}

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
        onChange={({ currentTarget: select }) => {
          props.onChange(select.value as Value);
          // It shows `value`, which stays the same if the change is refused.
          select.value = props.value;
        }}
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

export function Copyable({ label, text }: { label: string; text: string }) {
  return (
    <input
      class="input"
      aria-label={label}
      dir="ltr"
      readOnly
      value={text}
      onFocus={(event) => event.currentTarget.select()}
    />
  );
}
