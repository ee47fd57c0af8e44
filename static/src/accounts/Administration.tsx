// The administrator's dialog: the server's users and rooms, and the log of what was done to them.

import { useSignal } from "@preact/signals";
import { Ban, KeyRound, Library, Trash2, Undo2, UserPlus } from "lucide-preact";
import { type ComponentChildren, Fragment } from "preact";
import type { Values } from "../language/message.ts";
import { rich, t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { OperatorLogEntry, Person, RoomRecord, UserRecord } from "../net/protocol.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { formatDate, formatDateTime, shortLists } from "../ui/format.ts";
import { ShowMore } from "../ui/ShowMore.tsx";
import { SCROLLS } from "../ui/scrolls.ts";
import { toastError } from "../ui/Toasts.tsx";
import { useFetched, usePages } from "../ui/useRequest.ts";
import { useSettled } from "../ui/useSettled.ts";
import { close, FormDialog, NewPassword } from "./dialogs.tsx";
import { session } from "./session.ts";

/** Names are not unique, so each comes with the start of the id. Searching for that finds them. */
function UserName({ user }: { user: Person }) {
  return (
    <>
      <bdi>{user.name}</bdi>{" "}
      <span class="muted small" dir="ltr">
        #{user.id.slice(0, 6)}
      </span>
    </>
  );
}

function Row(props: {
  name: ComponentChildren;
  facts: ComponentChildren[];
  children: ComponentChildren;
}) {
  return (
    <li class="row">
      <div class="grow">
        <p>{props.name}</p>
        <p class="muted small">
          {props.facts.filter(Boolean).map((fact, index) => (
            <Fragment key={index}>
              {index > 0 && " · "}
              <bdi>{fact}</bdi>
            </Fragment>
          ))}
        </p>
      </div>
      <div class="row">{props.children}</div>
    </li>
  );
}

const KINDS = {
  administrator: t("administrator"),
  account: t("account"),
  guest: t("kind::guest"),
  bot: t("kind::bot"),
};

export function Administration() {
  const search = useSignal("");
  const form = useSignal<ComponentChildren>(null);
  const changes = useSignal(0);
  const query = { search: useSettled(search.value.trim()) };
  const inputs = [query.search, changes.value];
  const users = useFetched(() => api("GET /api/admin/users", { query }), inputs);
  const rooms = useFetched(() => api("GET /api/admin/rooms", { query }), inputs);
  const open = (wanted: ComponentChildren) => () => {
    form.value = wanted;
  };
  const back = () => {
    form.value = null;
    changes.value++;
  };

  const takesPasswords = !session.value?.sso?.only;
  const userRow = (user: UserRecord) => {
    const kind = user.admin ? "administrator" : user.kind;
    const unban = () =>
      api("DELETE /api/admin/users/{user}/ban", { user: user.id }).then(back, toastError);
    const toggleLibrary = () =>
      api(`${user.library ? "DELETE" : "PUT"} /api/admin/users/{user}/library`, {
        user: user.id,
      }).then(back, toastError);
    const reset = open(<ResetPassword user={user} onClose={back} />);
    const ban = open(<BanUser user={user} onClose={back} />);
    return (
      <Row
        key={user.id}
        name={<UserName user={user} />}
        facts={[
          user.banned && t("person::banned"),
          KINDS[kind],
          user.sso && t("single sign-on"),
          user.library && t("library"),
          user.username,
          formatDate(user.seen_at),
          user.rooms.length > 0 && t("in {rooms}", { rooms: shortLists.format(user.rooms) }),
        ]}
      >
        {!user.admin && kind !== "bot" && (
          <IconButton
            label={t("May use the library")}
            icon={Library}
            tone={user.library ? "primary" : "quiet"}
            aria-pressed={user.library}
            onClick={toggleLibrary}
          />
        )}
        {kind === "account" && !user.sso && takesPasswords && (
          <IconButton label={t("Reset password")} icon={KeyRound} onClick={reset} />
        )}
        {!user.admin && user.banned && (
          <IconButton label={t("Unban")} icon={Undo2} onClick={unban} />
        )}
        {!user.admin && !user.banned && <IconButton label={t("Ban")} icon={Ban} onClick={ban} />}
      </Row>
    );
  };
  const roomRow = (room: RoomRecord) => (
    <Row
      key={room.id}
      name={<bdi>{room.name}</bdi>}
      facts={[
        t("{count, number} in it", { count: room.members }),
        room.owner && <UserName key={room.id} user={room.owner} />,
        formatDate(room.seen_at),
      ]}
    >
      <IconButton
        label={t("Close room")}
        icon={Trash2}
        onClick={open(<CloseRoom room={room} onClose={back} />)}
      />
    </Row>
  );

  if (form.value) return <>{form.value}</>;
  return (
    <Dialog title={t("Administration")} onClose={close}>
      <Field label={t("Search")} value={search} placeholder={t("A name, a username or an id")} />
      <FormError message={users.error ?? rooms.error} />
      <h3>{t("Users")}</h3>
      <ul class="admin-list" data-empty={users.reply && t("None found")} aria-label={t("Users")}>
        {users.reply?.items.map(userRow)}
      </ul>
      {takesPasswords && (
        <Button icon={UserPlus} onClick={open(<NewAccount onClose={back} />)}>
          {t("New account")}
        </Button>
      )}
      <h3>{t("Rooms")}</h3>
      <ul class="admin-list" data-empty={rooms.reply && t("None found")} aria-label={t("Rooms")}>
        {rooms.reply?.items.map(roomRow)}
      </ul>
      <p class="muted small">{t("The 50 most recently active of each. Search to find others.")}</p>
      <h3>{t("History")}</h3>
      <OperatorLog revision={changes.value} />
    </Dialog>
  );
}

interface FormProps {
  onClose(): void;
}

function NewAccount({ onClose }: FormProps) {
  const username = useSignal("");
  const password = useSignal("");
  const submit = () =>
    api("POST /api/admin/users", {
      body: { username: username.value.trim(), password: password.value },
    });
  return (
    <FormDialog
      title={t("An account for someone else")}
      action={t("Create account")}
      submit={submit}
      done={t("The account is ready.")}
      onClose={onClose}
    >
      <Field label={t("Username")} value={username} autocomplete="off" required />
      <NewPassword label={t("Password")} value={password} />
    </FormDialog>
  );
}

function ResetPassword({ user, onClose }: FormProps & { user: UserRecord }) {
  const password = useSignal("");
  return (
    <FormDialog
      title={t("Reset a password")}
      action={t("Reset password")}
      submit={() =>
        api("PUT /api/admin/users/{user}/password", {
          user: user.id,
          body: { new_password: password.value },
        })
      }
      done={t("The password is reset.")}
      onClose={onClose}
    >
      <p class="muted">
        {rich("This signs <bdi>{name}</bdi> out everywhere, and removes their bots.", {
          name: user.username,
        })}
      </p>
      <NewPassword label={t("New password")} value={password} />
    </FormDialog>
  );
}

function BanUser({ user, onClose }: FormProps & { user: UserRecord }) {
  return (
    <FormDialog
      title={t("Ban from this server?")}
      action={t("Ban")}
      danger
      submit={() => api("PUT /api/admin/users/{user}/ban", { user: user.id })}
      done={t("They are banned.")}
      onClose={onClose}
    >
      <p class="muted">
        {rich(
          "{user} is cut off at once and removed from other people's rooms. Rooms that they own stay until you close them.",
          { user: <UserName user={user} /> },
        )}
      </p>
    </FormDialog>
  );
}

function CloseRoom({ room, onClose }: FormProps & { room: RoomRecord }) {
  return (
    <FormDialog
      title={t("Close this room?")}
      action={t("Close room")}
      danger
      submit={() => api("DELETE /api/admin/rooms/{room}", { room: room.id })}
      done={t("The room is deleted.")}
      onClose={onClose}
    >
      <p class="muted">
        {rich("<bdi>{name}</bdi> is deleted for everyone, with its playlist and chat.", {
          name: room.name,
        })}
      </p>
    </FormDialog>
  );
}

const ACTIONS: Record<OperatorLogEntry["action"], (names: Values) => ComponentChildren> = {
  "create-account": (names) => rich("{actor} <did>created the account</did> {target}", names),
  "create-admin": (names) => rich("{actor} <did>created the administrator</did> {target}", names),
  "reset-password": (names) => rich("{actor} <did>reset the password of</did> {target}", names),
  promote: (names) => rich("{actor} <did>promoted</did> {target}", names),
  demote: (names) => rich("{actor} <did>demoted</did> {target}", names),
  "first-admin": (names) =>
    rich("{actor} <did>used the setup link to become administrator</did>", names),
  "group-promote": (names) =>
    rich("{actor} <did>became administrator by the provider's group</did>", names),
  "group-demote": (names) =>
    rich("{actor} <did>left the provider's group of administrators</did>", names),
  "allow-library": (names) => rich("{actor} <did>gave the library to</did> {target}", names),
  "deny-library": (names) => rich("{actor} <did>took the library from</did> {target}", names),
  ban: (names) => rich("{actor} <did>banned</did> {target}", names),
  unban: (names) => rich("{actor} <did>unbanned</did> {target}", names),
  "close-room": (names) => rich("{actor} <did>closed a room</did>", names),
  "hand-over": (names) => rich("{actor} <did>handed a room to</did> {target}", names),
};

/** What administrators and the command line did. It is read again when `revision` changes. */
function OperatorLog({ revision }: { revision: unknown }) {
  const { items, more, error } = usePages(
    (before?: number) => api("GET /api/admin/audit", { query: { before } }),
    [revision],
  );
  return (
    <>
      <ol
        class="admin-list"
        {...SCROLLS}
        data-empty={items && t("None found")}
        aria-label={t("History")}
      >
        {items?.map(({ seq, at, actor, action, user, room }) => (
          <li key={seq}>
            <p>
              {ACTIONS[action]({
                actor: actor ? <bdi>{actor.name}</bdi> : <i>{t("The command line")}</i>,
                did: (words) => <span class="muted">{words}</span>,
                target: user && <UserName user={user} />,
              })}
            </p>
            <p class="muted small">
              {formatDateTime(at)}
              {room && ` · ${t("room {id}", { id: room })}`}
            </p>
          </li>
        ))}
      </ol>
      <ShowMore more={more} error={error} />
    </>
  );
}
