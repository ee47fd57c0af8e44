import type { Signal } from "@preact/signals";
import { Field } from "../ui/Field.tsx";
import { user } from "./session.ts";

/** Asks a newcomer for a name, and tells anyone else who they are signed in as. */
export function NameField({ name }: { name: Signal<string> }) {
  if (user.value) {
    return (
      <p class="muted">
        You are signed in as <bdi>{user.value.name}</bdi>.
      </p>
    );
  }
  return <Field label="Your name" value={name} autocomplete="nickname" required />;
}
