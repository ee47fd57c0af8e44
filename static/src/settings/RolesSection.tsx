import type { Permission, Role } from "../net/protocol.ts";
import { Select } from "../people/Choices.tsx";
import {
  PERMISSION_NAMES,
  PERMISSIONS,
  ROLE_NAMES,
  ROLES,
  rolesBelowMine,
  toggled,
} from "../people/roles.ts";
import { useRoom } from "../room/context.ts";
import { Button } from "../ui/Button.tsx";
import { FormError } from "../ui/Field.tsx";
import { useDraft } from "./useDraft.ts";

const COLUMNS = ROLES.filter((role) => role !== "owner");

export function RolesSection() {
  const room = useRoom();
  const { saved, draft, change, onSubmit, busy, error } = useDraft();
  if (!saved) return null;
  const lists = { ...saved.role_permissions, ...draft.role_permissions };
  const editable = (role: Role, permission: Permission) =>
    rolesBelowMine(room).includes(role) &&
    (room.can(permission) || saved.role_permissions[role]?.includes(permission));
  const toggle = (role: Role, permission: Permission, on: boolean) =>
    change({
      role_permissions: {
        ...draft.role_permissions,
        [role]: toggled(lists[role] ?? [], permission, on),
      },
    });
  return (
    <form class="stack" onSubmit={onSubmit}>
      <Select<"viewer" | "member">
        label="Newcomers join as"
        value={draft.newcomer_role ?? (saved.newcomer_role === "viewer" ? "viewer" : "member")}
        options={[
          ["viewer", ROLE_NAMES.viewer],
          ["member", ROLE_NAMES.member],
        ]}
        onChange={(newcomer_role) => change({ newcomer_role })}
      />
      <table class="role-table">
        <thead>
          <tr>
            <td />
            {COLUMNS.map((role) => (
              <th key={role} scope="col">
                {ROLE_NAMES[role]}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {PERMISSIONS.map((permission) => (
            <tr key={permission}>
              <th scope="row">{PERMISSION_NAMES[permission]}</th>
              {COLUMNS.map((role) => (
                <td key={role}>
                  <input
                    type="checkbox"
                    aria-label={`${ROLE_NAMES[role]}: ${PERMISSION_NAMES[permission]}`}
                    checked={lists[role]?.includes(permission)}
                    disabled={!editable(role, permission)}
                    onChange={(event) => toggle(role, permission, event.currentTarget.checked)}
                  />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <FormError message={error} />
      <Button type="submit" tone="primary" disabled={busy}>
        Save
      </Button>
    </form>
  );
}
