// The front page's lists of rooms, with what is on in each and how many are watching.

import { useSignal } from "@preact/signals";
import { Pause, Play } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { noticeEndedLogin } from "../accounts/session.ts";
import { t } from "../language/text.ts";
import { messageOf } from "../net/errors.ts";
import { api } from "../net/http.ts";
import type { ListedRoom, Showing } from "../net/protocol.ts";
import { retry } from "../net/retry.ts";
import { ROLE_WORDS } from "../people/roles.tsx";
import { FormError } from "../ui/Field.tsx";
import { roomUrl } from "../ui/route.ts";
import { useUnmountSignal } from "../ui/useRequest.ts";

const REFRESH_MS = 10_000;

interface Row {
  id: string;
  name: string;
  note: string;
  watching?: number | null;
  showing?: Showing | null;
}

function RoomRow({ id, name, note, watching, showing }: Row) {
  const Icon = showing?.playing ? Play : Pause;
  return (
    <li>
      <a class="row" href={roomUrl(id)}>
        <span class="grow home-room-name">
          <bdi>{name}</bdi>
          {showing && (
            <span class="muted small home-showing">
              <Icon
                size={12}
                role="img"
                aria-label={showing.playing ? t("Playing") : t("Paused")}
              />
              <bdi class="truncate">{showing.title}</bdi>
            </span>
          )}
        </span>
        <span class="muted small home-room-facts">
          {!!watching && (
            <span class="home-watching">{t("{count, number} watching", { count: watching })}</span>
          )}
          <span>{note}</span>
        </span>
      </a>
    </li>
  );
}

function RoomList({ title, rooms, error }: { title: string; rooms: Row[]; error?: string }) {
  if (rooms.length === 0 && !error) return null;
  return (
    <section class="card home-rooms" aria-label={title}>
      <h2>{title}</h2>
      <FormError message={error} />
      <ul>
        {rooms.map((room) => (
          <RoomRow key={room.id} {...room} />
        ))}
      </ul>
    </section>
  );
}

/** Reads the list again and again while the page is in view, and says so while that fails. */
function useList<Reply>(load: () => Promise<Reply>) {
  const reply = useSignal<Reply | undefined>(undefined);
  const error = useSignal<string | undefined>(undefined);
  const signal = useUnmountSignal();
  useEffect(() => {
    const onRetry = () => (error.value = t("The list cannot be loaded. Still trying…"));
    let loading = false;
    const refresh = async () => {
      if (loading || (document.hidden && reply.value)) return;
      loading = true;
      try {
        reply.value = await retry(load, { signal, onRetry }).catch(noticeEndedLogin);
        error.value = undefined;
      } catch (failure) {
        error.value = messageOf(failure);
      }
      loading = false;
    };
    void refresh();
    const timer = setInterval(refresh, REFRESH_MS);
    document.addEventListener("visibilitychange", refresh, { signal });
    return () => clearInterval(timer);
  }, []);
  return { reply: reply.value, error: error.value };
}

export function MyRoomList() {
  const { reply, error } = useList(() => api("GET /api/users/me/rooms"));
  const rooms = (reply?.items ?? []).map((room) => ({
    ...room,
    name: room.name || t("A room that you asked to be let into"),
    note: room.status === "waiting" ? t("person::waiting") : ROLE_WORDS[room.role],
  }));
  const away = (reply?.away ?? []).map((room) => ({ ...room, note: t("join again") }));
  return <RoomList title={t("My rooms")} rooms={[...rooms, ...away]} error={error} />;
}

/** Members include all who ever looked in, so their number is given only for an empty room. */
function describe({ members, watching, password, approval }: ListedRoom): string {
  const size = !watching && t("{members, plural, one {# member} other {# members}}", { members });
  return [size, password && t("password"), approval && t("approval")].filter(Boolean).join(" · ");
}

export function OpenRoomList() {
  const { reply, error } = useList(() => api("GET /api/rooms"));
  const rooms = (reply?.items ?? []).map((room) => ({ ...room, note: describe(room) }));
  return <RoomList title={t("Open rooms")} rooms={rooms} error={error} />;
}
