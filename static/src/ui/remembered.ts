import { type Signal, signal } from "@preact/signals";

/** A signal that this browser remembers, unless its storage is blocked or full. */
export function remembered<Value>(name: string, initial: Value): Signal<Value> {
  const key = `matinee.${name}`;
  const value = signal(initial);
  try {
    value.value = JSON.parse(localStorage.getItem(key) ?? "null") ?? initial;
  } catch {}
  value.subscribe((latest) => {
    try {
      localStorage.setItem(key, JSON.stringify(latest));
    } catch {}
  });
  return value;
}
