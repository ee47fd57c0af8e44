// The room's audit trail, in words.

import { ScrollText } from "lucide-preact";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import { EffectLines } from "../people/effects.tsx";
import { useLivePages } from "../people/useLivePages.ts";
import { useRoom } from "../room/store.ts";
import { formatDateTime } from "../ui/format.ts";
import { Empty } from "../ui/Page.tsx";
import { ShowMore } from "../ui/ShowMore.tsx";
import { describeAction } from "./historyActions.tsx";
import { describeDetails } from "./historyDetails.ts";

export function HistorySection() {
  const room = useRoom();
  const { items, more, error } = useLivePages(
    (before?: number) => api("GET /api/rooms/{room}/audit", { room: room.id, query: { before } }),
    [room.observe("waiting").value, room.can("invites.manage") && room.observe("invites").value],
  );
  if (items?.length === 0) {
    return (
      <Empty icon={ScrollText} title={t("Nothing yet")}>
        {t(
          "What hosts do to people, invites, bots, settings, the chat and the playlist shows here.",
        )}
      </Empty>
    );
  }
  return (
    <>
      <ol class="history" aria-label={t("History")}>
        {items?.map((entry) => (
          <li key={entry.seq}>
            <p>{describeAction(entry)}</p>
            {entry.effects && (
              <div class="small">
                <EffectLines
                  effects={entry.effects}
                  except={entry.action === "bot.expire" ? entry.actor.id : entry.target?.id}
                  done
                />
              </div>
            )}
            <p class="muted small">
              {[formatDateTime(entry.at), ...describeDetails(entry)].join(" · ")}
            </p>
          </li>
        ))}
      </ol>
      <ShowMore more={more} error={error} />
    </>
  );
}
