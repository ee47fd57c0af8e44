import type { Signal } from "@preact/signals";
import { show } from "../accounts/screen.ts";
import { Button } from "../ui/Button.tsx";
import { Field } from "../ui/Field.tsx";
import { session, user } from "./session.ts";

/** Asks a newcomer for a name, and tells anyone else who they are signed in as. */
export function NameField({ name }: { name: Signal<string> }) {
  if (user.value) {
    return (
      <p class="muted">
        You are signed in as <bdi>{user.value.name}</bdi>.
      </p>
    );
  }
  if (session.value?.may.be_guest === false) {
    return <Button onClick={show("sign-in")}>Sign in first: this server takes no guests</Button>;
  }
  return <Field label="Your name" value={name} autocomplete="nickname" required />;
}
