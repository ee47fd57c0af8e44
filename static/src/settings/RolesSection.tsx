import { PERMISSION_NAMES } from "../language/permissions.ts";
import { t } from "../language/text.ts";
import type { Permission, Role, Settings, SettingsChange } from "../net/protocol.ts";
import { SaveRow, useDraft } from "../people/drafts.tsx";
import { useConfirmedCommands } from "../people/effects.tsx";
import { PERMISSIONS, ROLE_NAMES, ROLES, rolesBelowMine } from "../people/roles.tsx";
import { useRoom } from "../room/store.ts";
import { FormError, Select } from "../ui/Field.tsx";
import { toast } from "../ui/Toasts.tsx";
import { useSubmit } from "../ui/useRequest.ts";

const COLUMNS = ROLES.filter((role) => role !== "owner");

export function RolesSection() {
  const settings = useRoom().observe("settings").value;
  return settings ? <RolesForm saved={settings} /> : null;
}

type Cell = `${Role} ${Permission}`;

function RolesForm({ saved }: { saved: Settings }) {
  const room = useRoom();
  const had = (role: Role, permission: Permission) =>
    !!saved.role_permissions[role]?.includes(permission);
  // Each box is an edit of its own, so that another host's change to the same role stays.
  const cells = COLUMNS.flatMap((role) =>
    PERMISSIONS.map((each) => [`${role} ${each}`, had(role, each)]),
  );
  const draft = useDraft("Roles", {
    ...(Object.fromEntries(cells) as Record<Cell, boolean>),
    newcomer_role: saved.newcomer_role as "viewer" | "member",
  });
  const { send, warning } = useConfirmedCommands();
  const { onSubmit, busy, error } = useSubmit(async () => {
    const lists = COLUMNS.filter((role) =>
      PERMISSIONS.some((each) => `${role} ${each}` in draft.edits),
    ).map((role) => [role, PERMISSIONS.filter((each) => draft.values[`${role} ${each}`])]);
    const settings: SettingsChange = {
      newcomer_role: draft.edits.newcomer_role,
      role_permissions: lists.length ? Object.fromEntries(lists) : undefined,
    };
    if (!(await send(t("Save"), { type: "settings.update", fields: { settings } }))) return;
    draft.clear();
    toast(t("Settings saved"));
  });
  const editable = (role: Role, permission: Permission) =>
    rolesBelowMine(room).includes(role) && (room.can(permission) || had(role, permission));
  return (
    <form class="stack" onSubmit={onSubmit}>
      <Select
        label={t("Newcomers join as")}
        value={draft.values.newcomer_role}
        options={[
          ["viewer", ROLE_NAMES.viewer],
          ["member", ROLE_NAMES.member],
        ]}
        onChange={(newcomer_role) => draft.change({ newcomer_role })}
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
                    checked={draft.values[`${role} ${permission}`]}
                    disabled={!editable(role, permission)}
                    onChange={(event) =>
                      draft.change({ [`${role} ${permission}`]: event.currentTarget.checked })
                    }
                  />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <FormError message={error} />
      <SaveRow edited={draft.edited} busy={busy} onDiscard={draft.clear} />
      {warning}
    </form>
  );
}
