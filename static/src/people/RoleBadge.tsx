import { Bot, Crown, Shield } from "lucide-preact";
import { t } from "../language/text.ts";
import type { Role } from "../net/protocol.ts";
import { ROLE_NAMES } from "./roles.tsx";

const ICONS = { bot: Bot, owner: Crown, moderator: Shield };

/** Marks hosts and bots, and is nothing for anyone else. No name can imitate its frame and icon. */
export function RoleBadge({ role, bot }: { role?: Role | null; bot?: boolean }) {
  const kind = bot ? "bot" : role;
  if (kind !== "bot" && kind !== "owner" && kind !== "moderator") return null;
  const Icon = ICONS[kind];
  return (
    <span class="role-badge" data-kind={kind}>
      <Icon size={11} aria-hidden="true" />
      {kind === "bot" ? t("Bot") : ROLE_NAMES[kind]}
    </span>
  );
}
