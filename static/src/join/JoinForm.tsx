import { useSignal } from "@preact/signals";
import { api } from "../net/http.ts";
import type { RoomDoor } from "../net/protocol.ts";
import { Button } from "../ui/Button.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { Page } from "../ui/Page.tsx";
import { useSubmit } from "../ui/useSubmit.ts";
import { NameField } from "./NameField.tsx";
import { ensureSignedIn } from "./session.ts";

interface JoinFormProps {
  room: RoomDoor;
  invite: string | undefined;
  onJoined(status: RoomDoor["status"]): void;
}

export function JoinForm({ room, invite, onJoined }: JoinFormProps) {
  const name = useSignal("");
  const password = useSignal("");
  const { onSubmit, busy, error } = useSubmit(async () => {
    await ensureSignedIn(name.value);
    const { status } = await api<Pick<RoomDoor, "status">>("POST", `rooms/${room.id}/join`, {
      invite,
      password: room.password ? password.value : undefined,
    });
    onJoined(status);
  });
  return (
    <Page title={room.name}>
      <form class="card stack" onSubmit={onSubmit}>
        <div>
          <p class="muted">You are invited to</p>
          <h1 dir="auto">{room.name}</h1>
        </div>
        <NameField name={name} />
        {room.password && <Field label="Room password" type="password" value={password} required />}
        <FormError message={error} />
        <Button type="submit" tone="primary" disabled={busy}>
          Join
        </Button>
      </form>
    </Page>
  );
}
