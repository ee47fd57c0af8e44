import "./home.css";
import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { NameField } from "../join/NameField.tsx";
import { ensureSignedIn, loadSession } from "../join/session.ts";
import { api } from "../net/http.ts";
import { navigate, roomUrl } from "../net/route.ts";
import { Button } from "../ui/Button.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { Page } from "../ui/Page.tsx";
import { toastError } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useSubmit.ts";

interface Created {
  room: { id: string };
  invite: { code: string };
}

function CreateRoom() {
  const name = useSignal("");
  const roomName = useSignal("");
  const { onSubmit, busy, error } = useSubmit(async () => {
    await ensureSignedIn(name.value);
    const { room, invite } = await api<Created>("POST", "rooms", {
      name: roomName.value.trim() || "Movie night",
    });
    // With the invite in it, the address bar is a link worth sharing.
    navigate(roomUrl(room.id, invite.code));
  });
  return (
    <form class="card stack" onSubmit={onSubmit}>
      <NameField name={name} />
      <Field label="Room name" value={roomName} placeholder="Movie night" autocomplete="off" />
      <FormError message={error} />
      <Button type="submit" tone="primary" disabled={busy}>
        Create room
      </Button>
      <p class="muted small home-note">Only people with your link can get in.</p>
    </form>
  );
}

export function Home() {
  useEffect(() => {
    loadSession().catch(toastError);
  }, []);
  return (
    <Page>
      <div class="home-pitch">
        <h1>Watch together, wherever you are</h1>
        <p class="muted">
          Open a room, paste a video link and invite your friends. When one of you pauses, everyone
          does.
        </p>
      </div>
      <CreateRoom />
    </Page>
  );
}
