// The front page: create a room, or pick one from a list.

import { useSignal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { show } from "../accounts/dialogs.tsx";
import { ensureSignedIn, session, user } from "../accounts/session.ts";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import { randomId } from "../net/requests.ts";
import { Button } from "../ui/Button.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { Loading, Page } from "../ui/Page.tsx";
import { navigate, roomUrl } from "../ui/route.ts";
import { NameField } from "./joining.tsx";
import { MyRoomList, OpenRoomList } from "./RoomLists.tsx";
import { useRetryingSubmit } from "./useRetryingSubmit.ts";

export const DEFAULT_ROOM_NAME = t("Movie night");

export function Home() {
  return (
    <Page>
      <div class="home-pitch">
        <h1>{t("Watch together, wherever you are")}</h1>
        <p class="muted">
          {t(
            "Open a room, choose a film and invite your friends. When one of you pauses, everyone does.",
          )}
        </p>
      </div>
      <div class="home-columns">
        <CreateRoom />
        <div class="stack home-lists">
          {user.value && <MyRoomList key={user.value.id} />}
          {(user.value || session.value?.may.be_guest) && (
            <OpenRoomList key={`open ${user.value?.id}`} />
          )}
        </div>
      </div>
    </Page>
  );
}

const PRESETS = { everyone: t("Everyone"), hosts: t("Only hosts") };

function NotAllowed() {
  const signedIn = Boolean(session.value?.account);
  return (
    <div class="card stack home-note">
      <p class="muted">
        {signedIn
          ? t("Only administrators create rooms on this server. To join one, open its invite link.")
          : t("Sign in to create a room on this server. To join one, open its invite link.")}
      </p>
      {!signedIn && (
        <Button tone="primary" onClick={show("sign-in")}>
          {t("Sign in to create a room")}
        </Button>
      )}
    </div>
  );
}

function CreateRoom() {
  const name = useSignal("");
  const roomName = useSignal("");
  const preset = useSignal<keyof typeof PRESETS>("everyone");
  // The id changes only with the form, so that a retry after a lost reply makes no second room.
  const id = useMemo(randomId, [roomName.value, preset.value]);
  const body = { id, name: roomName.value.trim() || DEFAULT_ROOM_NAME, preset: preset.value };
  const { onSubmit, busy, error, retrying } = useRetryingSubmit(async () => {
    await ensureSignedIn(name.value);
    const { room } = await api("POST /api/rooms", { body });
    navigate(roomUrl(room.id));
  });
  if (session.value?.may.create_rooms === false) return <NotAllowed />;
  return (
    <form class="card stack" onSubmit={onSubmit}>
      <NameField name={name} />
      <Field
        label={t("Room name")}
        value={roomName}
        placeholder={DEFAULT_ROOM_NAME}
        autocomplete="off"
      />
      <fieldset class="home-presets">
        <legend>{t("Who controls the video")}</legend>
        {Object.entries(PRESETS).map(([value, label]) => (
          <label key={value} class="row">
            <input
              type="radio"
              name="preset"
              checked={preset.value === value}
              onChange={() => {
                preset.value = value as keyof typeof PRESETS;
              }}
            />
            {label}
          </label>
        ))}
      </fieldset>
      <FormError message={error} />
      {retrying && <Loading label={retrying} />}
      <Button type="submit" tone="primary" disabled={busy}>
        {t("Create room")}
      </Button>
      <p class="muted small home-note">{t("Only people with your link can get in.")}</p>
    </form>
  );
}
