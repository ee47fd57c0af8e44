import "./people.css";
import { useSignal } from "@preact/signals";
import { UserX } from "lucide-preact";
import type { MemberItem, Role } from "../net/protocol.ts";
import { useRoom } from "../room/context.ts";
import { Avatar } from "../ui/Avatar.tsx";
import { IconButton } from "../ui/Button.tsx";
import { Confirm } from "../ui/Dialog.tsx";
import { toastError } from "../ui/Toasts.tsx";

/** Lowest first. */
const ROLES: Role[] = ["viewer", "member", "moderator", "owner"];
const ROLE_NAMES = { viewer: "Viewer", member: "Member", moderator: "Moderator", owner: "Owner" };

export function PeoplePanel() {
  const members = useRoom().observe("members").value;
  if (!members) return null;
  const unlisted = members.count - members.items.length;
  return (
    <div class="panel-list">
      <ul aria-label="Members">
        {members.items.map((member) => (
          <Person key={member.id} member={member} />
        ))}
      </ul>
      {unlisted > 0 && <p class="person muted small">and {unlisted} more</p>}
    </div>
  );
}

function Person({ member }: { member: MemberItem }) {
  const room = useRoom();
  const me = room.observe("me").value;
  const below = ROLES.slice(0, ROLES.indexOf(me?.role ?? "viewer"));
  return (
    <li class="person">
      <Avatar user={member} />
      <span class="truncate grow">
        <bdi>{member.name}</bdi>
        {member.id === me?.user && <span class="muted"> (you)</span>}
      </span>
      {room.can("members.manage") && below.includes(member.role) ? (
        <Manage member={member} roles={below} />
      ) : (
        <span class="muted small">{ROLE_NAMES[member.role]}</span>
      )}
    </li>
  );
}

function Manage({ member, roles }: { member: MemberItem; roles: Role[] }) {
  const room = useRoom();
  const confirming = useSignal(false);
  const confirm = (asking: boolean) => () => {
    confirming.value = asking;
  };
  const changeRole = (select: HTMLSelectElement) =>
    room.command("member.role", { user: member.id, role: select.value as Role }).catch((error) => {
      select.value = member.role;
      toastError(error);
    });
  return (
    <span class="row">
      <select
        class="input person-role"
        aria-label={`Role of ${member.name}`}
        value={member.role}
        onChange={(event) => changeRole(event.currentTarget)}
      >
        {roles.map((role) => (
          <option key={role} value={role}>
            {ROLE_NAMES[role]}
          </option>
        ))}
      </select>
      <IconButton label={`Remove ${member.name}`} icon={UserX} onClick={confirm(true)} />
      {confirming.value && (
        <Confirm
          title={`Remove ${member.name}?`}
          action="Remove"
          onConfirm={() => room.command("member.kick", { user: member.id }).catch(toastError)}
          onClose={confirm(false)}
        >
          They leave at once. From then on, anyone who uses their invite link needs approval.
        </Confirm>
      )}
    </span>
  );
}
