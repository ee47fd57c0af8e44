import { useSignal } from "@preact/signals";
import {
  Flame,
  Frown,
  Heart,
  Laugh,
  type LucideIcon,
  SmilePlus,
  Sparkles,
  ThumbsUp,
} from "lucide-preact";
import { useEffect } from "preact/hooks";
import { t } from "../language/text.ts";
import type { Reaction } from "../net/protocol.ts";
import { randomId } from "../net/requests.ts";
import { useRoom } from "../room/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { Popover } from "../ui/Popover.tsx";
import { toastError } from "../ui/Toasts.tsx";

type Name = Reaction["reaction"];

const LOOKS: Record<Name, { label: string; icon: LucideIcon; hue: number }> = {
  love: { label: t("reaction::Love"), icon: Heart, hue: 350 },
  laugh: { label: t("reaction::Laugh"), icon: Laugh, hue: 48 },
  wow: { label: t("reaction::Wow"), icon: Sparkles, hue: 280 },
  sad: { label: t("reaction::Sad"), icon: Frown, hue: 210 },
  like: { label: t("reaction::Like"), icon: ThumbsUp, hue: 145 },
  fire: { label: t("reaction::Fire"), icon: Flame, hue: 22 },
};
/** More would hide the picture. */
const MAX_FLOATING = 20;
const FLOAT_MS = 3_000;

export function ReactionPicker() {
  const room = useRoom();
  if (!room.can("chat.send")) return null;
  const react = (reaction: Name) => room.send("chat.react", { reaction }).catch(toastError);
  return (
    <Popover label={t("React")} icon={SmilePlus}>
      <div class="reaction-picker" data-repeatable>
        {Object.entries(LOOKS).map(([name, { label, icon, hue }]) => (
          <IconButton
            key={name}
            label={label}
            icon={icon}
            style={{ "--hue": hue }}
            onClick={() => react(name as Name)}
          />
        ))}
      </div>
    </Popover>
  );
}

export function FloatingReactions() {
  const room = useRoom();
  const floating = useSignal<readonly (Reaction & { id: string; lane: number })[]>([]);
  useEffect(
    () =>
      room.listen("reactions", (reaction) => {
        if (floating.value.length >= MAX_FLOATING || !LOOKS[reaction.reaction]) return;
        const added = { ...reaction, id: randomId(), lane: Math.random() };
        floating.value = [...floating.value, added];
        setTimeout(() => {
          floating.value = floating.value.filter((other) => other !== added);
        }, FLOAT_MS);
      }),
    [room],
  );
  return (
    <div class="reactions" style={{ "--float-time": `${FLOAT_MS}ms` }}>
      {floating.value.map(({ id, user, reaction, lane }) => {
        const { label, icon: Icon, hue } = LOOKS[reaction];
        return (
          <div
            key={id}
            class="reaction"
            role="img"
            aria-label={t("{name}: {reaction}", { name: user.name, reaction: label })}
            style={{ "--hue": hue, "--lane": lane }}
          >
            <Icon />
            <bdi class="truncate">{user.name}</bdi>
          </div>
        );
      })}
    </div>
  );
}
