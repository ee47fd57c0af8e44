import { useSignal } from "@preact/signals";
import { show } from "../accounts/screen.ts";
import { NameField } from "../join/NameField.tsx";
import { ensureSignedIn, session } from "../join/session.ts";
import { api } from "../net/http.ts";
import type { CreatedRoom } from "../net/protocol.ts";
import { navigate, roomUrl } from "../net/route.ts";
import { Button } from "../ui/Button.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { useSubmit } from "../ui/useSubmit.ts";

const PRESETS = { everyone: "Everyone", hosts: "Only hosts" };

function NotAllowed() {
  const signedIn = Boolean(session.value?.account);
  return (
    <div class="card stack home-note">
      <p class="muted">
        {signedIn
          ? "Only administrators create rooms on this server. To join one, open its invite link."
          : "Sign in to create a room on this server. To join one, open its invite link."}
      </p>
      {!signedIn && (
        <Button tone="primary" onClick={show("sign-in")}>
          Sign in to create a room
        </Button>
      )}
    </div>
  );
}

export function CreateRoom() {
  const name = useSignal("");
  const roomName = useSignal("");
  const preset = useSignal("everyone");
  const { onSubmit, busy, error } = useSubmit(async () => {
    await ensureSignedIn(name.value);
    const { room, invite } = await api<CreatedRoom>("POST", "rooms", {
      name: roomName.value.trim() || "Movie night",
      preset: preset.value,
    });
    // With the invite in it, the address bar is a link worth sharing.
    navigate(roomUrl(room.id, invite.code));
  });
  if (session.value?.may.create_rooms === false) return <NotAllowed />;
  return (
    <form class="card stack" onSubmit={onSubmit}>
      <NameField name={name} />
      <Field label="Room name" value={roomName} placeholder="Movie night" autocomplete="off" />
      <fieldset class="home-presets">
        <legend>Who controls the video</legend>
        {Object.entries(PRESETS).map(([value, label]) => (
          <label key={value} class="row">
            <input
              type="radio"
              name="preset"
              checked={preset.value === value}
              onChange={() => {
                preset.value = value;
              }}
            />
            {label}
          </label>
        ))}
      </fieldset>
      <FormError message={error} />
      <Button type="submit" tone="primary" disabled={busy}>
        Create room
      </Button>
      <p class="muted small home-note">Only people with your link can get in.</p>
    </form>
  );
}
