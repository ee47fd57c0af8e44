// The administrator's dialog: the server's users and rooms, and the log of what was done to them.
import { useSignal } from "@preact/signals";
import { Ban, KeyRound, Library, Trash2, Undo2, UserPlus } from "lucide-preact";
import { type ComponentChildren, Fragment } from "preact";
import { api } from "../net/http.ts";
import type { OperatorLogEntry, Person, RoomRecord, UserRecord } from "../net/protocol.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { Field, FormError } from "../ui/Field.tsx";
import { formatDateTime } from "../ui/format.ts";
import { toastError } from "../ui/Toasts.tsx";
import { useFetched, usePages } from "../ui/useRequest.ts";
import { close, FormDialog, NewPassword } from "./dialogs.tsx";
import { session } from "./session.ts";

/** Names are not unique, so each comes with the start of the id. Searching for that finds them. */
function UserName({ user }: { user: Person }) {
  return (
    <>
      <bdi>{user.name}</bdi> <span class="muted small">#{user.id.slice(0, 6)}</span>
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

function day({ seen_at }: { seen_at: number }): string {
  return new Date(seen_at).toLocaleDateString(undefined, { dateStyle: "medium" });
}

export function Administration() {
  const search = useSignal("");
  const form = useSignal<ComponentChildren>(null);
  const changes = useSignal(0);
  const query = { search: search.value.trim() };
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
          user.banned && "banned",
          kind,
          user.sso && "single sign-on",
          user.library && "library",
          user.username,
          day(user),
          user.rooms.length > 0 && `in ${user.rooms.join(", ")}`,
        ]}
      >
        {!user.admin && kind !== "bot" && (
          <IconButton
            label="May use the library"
            icon={Library}
            tone={user.library ? "primary" : "quiet"}
            aria-pressed={user.library}
            onClick={toggleLibrary}
          />
        )}
        {kind === "account" && !user.sso && takesPasswords && (
          <IconButton label="Reset password" icon={KeyRound} onClick={reset} />
        )}
        {!user.admin && user.banned && <IconButton label="Unban" icon={Undo2} onClick={unban} />}
        {!user.admin && !user.banned && <IconButton label="Ban" icon={Ban} onClick={ban} />}
      </Row>
    );
  };
  const roomRow = (room: RoomRecord) => (
    <Row
      key={room.id}
      name={<bdi>{room.name}</bdi>}
      facts={[
        `${room.members} in it`,
        room.owner && <UserName key={room.id} user={room.owner} />,
        day(room),
      ]}
    >
      <IconButton
        label="Close room"
        icon={Trash2}
        onClick={open(<CloseRoom room={room} onClose={back} />)}
      />
    </Row>
  );

  if (form.value) return <>{form.value}</>;
  return (
    <Dialog title="Administration" onClose={close}>
      <Field label="Search" value={search} placeholder="A name, a username or an id" />
      <FormError message={users.error ?? rooms.error} />
      <h3>Users</h3>
      <ul class="admin-list" aria-label="Users">
        {users.reply?.items.map(userRow)}
      </ul>
      {takesPasswords && (
        <Button icon={UserPlus} onClick={open(<NewAccount onClose={back} />)}>
          New account
        </Button>
      )}
      <h3>Rooms</h3>
      <ul class="admin-list" aria-label="Rooms">
        {rooms.reply?.items.map(roomRow)}
      </ul>
      <p class="muted small">The 50 most recently active of each. Search to find others.</p>
      <h3>History</h3>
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
      title="An account for someone else"
      action="Create account"
      submit={submit}
      done="The account is ready."
      onClose={onClose}
    >
      <Field label="Username" value={username} autocomplete="off" required />
      <NewPassword label="Password" value={password} />
    </FormDialog>
  );
}

function ResetPassword({ user, onClose }: FormProps & { user: UserRecord }) {
  const password = useSignal("");
  return (
    <FormDialog
      title="Reset a password"
      action="Reset password"
      submit={() =>
        api("PUT /api/admin/users/{user}/password", {
          user: user.id,
          body: { new_password: password.value },
        })
      }
      done="The password is reset."
      onClose={onClose}
    >
      <p class="muted">
        This signs <bdi>{user.username}</bdi> out everywhere, and removes their bots.
      </p>
      <NewPassword label="New password" value={password} />
    </FormDialog>
  );
}

function BanUser({ user, onClose }: FormProps & { user: UserRecord }) {
  return (
    <FormDialog
      title="Ban from this server?"
      action="Ban"
      danger
      submit={() => api("PUT /api/admin/users/{user}/ban", { user: user.id })}
      done="They are banned."
      onClose={onClose}
    >
      <p class="muted">
        <UserName user={user} /> is cut off at once and removed from other people's rooms. Rooms
        that they own stay until you close them.
      </p>
    </FormDialog>
  );
}

function CloseRoom({ room, onClose }: FormProps & { room: RoomRecord }) {
  return (
    <FormDialog
      title="Close this room?"
      action="Close room"
      danger
      submit={() => api("DELETE /api/admin/rooms/{room}", { room: room.id })}
      done="The room is deleted."
      onClose={onClose}
    >
      <p class="muted">
        <bdi>{room.name}</bdi> is deleted for everyone, with its playlist and chat.
      </p>
    </FormDialog>
  );
}

const ACTIONS: Record<OperatorLogEntry["action"], string> = {
  "create-account": "created the account",
  "create-admin": "created the administrator",
  "reset-password": "reset the password of",
  promote: "promoted",
  demote: "demoted",
  "first-admin": "used the setup link to become administrator",
  "group-promote": "became administrator by the provider's group",
  "group-demote": "left the provider's group of administrators",
  "allow-library": "gave the library to",
  "deny-library": "took the library from",
  ban: "banned",
  unban: "unbanned",
  "close-room": "closed a room",
  "hand-over": "handed a room to",
};

/** What administrators and the command line did. It is read again when `revision` changes. */
function OperatorLog({ revision }: { revision: unknown }) {
  const { items, more, error } = usePages(
    (before?: number) => api("GET /api/admin/audit", { query: { before } }),
    [revision],
  );
  return (
    <>
      <ol class="admin-list" aria-label="History">
        {items?.map(({ seq, at, actor, action, user, room }) => (
          <li key={seq}>
            <p>
              {actor ? <bdi>{actor.name}</bdi> : <i>The command line</i>}{" "}
              <span class="muted">{ACTIONS[action]}</span> {user && <UserName user={user} />}
            </p>
            <p class="muted small">
              {formatDateTime(at)}
              {room && ` · room ${room}`}
            </p>
          </li>
        ))}
      </ol>
      <FormError message={error} />
      {more && <Button onClick={more}>Show more</Button>}
    </>
  );
}
