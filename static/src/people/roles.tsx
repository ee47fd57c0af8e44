// Roles and permissions in words, and who outranks whom.

import { locale } from "../language/current.ts";
import { PERMISSION_NAMES } from "../language/permissions.ts";
import { t } from "../language/text.ts";
import type { Permission, Role } from "../net/protocol.ts";
import type { RoomStore } from "../room/store.ts";
import { Check } from "../ui/Field.tsx";
import { shortLists } from "../ui/format.ts";

/** Lowest first. */
export const ROLE_NAMES: Record<Role, string> = {
  viewer: t("Viewer"),
  member: t("Member"),
  moderator: t("Moderator"),
  owner: t("Owner"),
};
/** For a note, or the middle of a line. */
export const ROLE_WORDS: Record<Role, string> = {
  viewer: t("role::viewer"),
  member: t("role::member"),
  moderator: t("role::moderator"),
  owner: t("role::owner"),
};
export const ROLES = Object.keys(ROLE_NAMES) as Role[];

export const PERMISSIONS = Object.keys(
  PERMISSION_NAMES satisfies Record<Permission, string>,
) as Permission[];

/** Such as "read the chat, add videos". */
export function inWords(permissions: readonly Permission[]): string {
  const names = permissions.map((each) => PERMISSION_NAMES[each].toLocaleLowerCase(locale));
  return shortLists.format(names) || t("permissions::nothing");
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
