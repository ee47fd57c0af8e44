// Roles and permissions in words, and who outranks whom.
import type { Permission, Role } from "../net/protocol.ts";
import type { RoomStore } from "../room/store.ts";
import { Check } from "../ui/Field.tsx";

/** Lowest first. */
export const ROLE_NAMES: Record<Role, string> = {
  viewer: "Viewer",
  member: "Member",
  moderator: "Moderator",
  owner: "Owner",
};
export const ROLES = Object.keys(ROLE_NAMES) as Role[];

export const PERMISSION_NAMES: Record<Permission, string> = {
  "chat.read": "Read the chat",
  "chat.send": "Write in the chat",
  "voice.talk": "Talk in the voice call",
  "playlist.read": "See the playlist",
  "members.read": "See who is here",
  "playback.control": "Play, pause and seek",
  "playlist.add": "Add videos",
  "playlist.manage": "Arrange the playlist",
  "chat.moderate": "Delete messages",
  "members.manage": "Manage people",
  "invites.manage": "Manage invites",
  "settings.manage": "Change settings",
};
export const PERMISSIONS = Object.keys(PERMISSION_NAMES) as Permission[];

/** Such as "read the chat, add videos". */
export function inWords(permissions: readonly Permission[]): string {
  return permissions.map((each) => PERMISSION_NAMES[each].toLowerCase()).join(", ") || "nothing";
}

export function rolesBelowMine(room: RoomStore): Role[] {
  return ROLES.slice(0, ROLES.indexOf(room.observe("me").value?.role ?? "viewer"));
}

export function mayManage(room: RoomStore, role: Role): boolean {
  return room.can("members.manage") && rolesBelowMine(room).includes(role);
}

export function toggled(list: readonly Permission[], one: Permission, on: boolean): Permission[] {
  return PERMISSIONS.filter((each) => (each === one ? on : list.includes(each)));
}

export function eachPermission(has: (permission: Permission) => boolean) {
  const entries = PERMISSIONS.map((each) => [each, has(each)]);
  return Object.fromEntries(entries) as Record<Permission, boolean>;
}

export function PermissionChecks(props: {
  legend: string;
  chosen: readonly Permission[];
  /** Whether the person choosing may turn this one on. */
  grantable(permission: Permission): boolean;
  onChange(permission: Permission, on: boolean): void;
}) {
  return (
    <fieldset class="permission-checks">
      <legend>{props.legend}</legend>
      {PERMISSIONS.map((permission) => (
        <Check
          key={permission}
          label={PERMISSION_NAMES[permission]}
          checked={props.chosen.includes(permission)}
          disabled={!props.grantable(permission)}
          onChange={(on) => props.onChange(permission, on)}
        />
      ))}
    </fieldset>
  );
}
