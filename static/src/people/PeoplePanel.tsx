import { useSignal } from "@preact/signals";
import { Ellipsis } from "lucide-preact";
import { t } from "../language/text.ts";
import { api } from "../net/http.ts";
import type { MemberItem } from "../net/protocol.ts";
import { useRoom } from "../room/store.ts";
import { Button, IconButton } from "../ui/Button.tsx";
import { ShowMore } from "../ui/ShowMore.tsx";
import { useSettled } from "../ui/useSettled.ts";
import { describeMute } from "./mutes.tsx";
import { PersonActions } from "./PersonActions.tsx";
import { PersonRow } from "./PersonRow.tsx";
import { RoleBadge } from "./RoleBadge.tsx";
import { mayManage, ROLE_NAMES } from "./roles.tsx";
import { useLivePages } from "./useLivePages.ts";
import { useNameNote } from "./useNumberedNameToast.ts";

const SEARCH_FROM = 12;

type Manage = (member: MemberItem) => void;

/** The first members are live. The rest, and searches, are read over HTTP when anything changes. */
export function PeoplePanel() {
  const room = useRoom();
  const members = room.observe("members").value;
  const presence = room.observe("presence").value;
  const nameNote = useNameNote();
  const typed = useSignal("");
  const search = useSettled(typed.value.trim());
  const paging = useSignal(false);
  const managing = useSignal<MemberItem | undefined>(undefined);
  if (!members) return null;

  const connected = new Set(presence?.items.map(({ id }) => id));
  const manage: Manage = (member) => (managing.value = member);
  return (
    <div class="panel-list">
      <div class="people-head">
        {(members.count >= SEARCH_FROM || typed.value) && (
          <input
            class="input"
            type="search"
            aria-label={t("Search people")}
            placeholder={t("Search")}
            maxLength={64}
            value={typed.value}
            onInput={(event) => (typed.value = event.currentTarget.value)}
          />
        )}
        <p class="muted small">
          {t("{here, number} of {count, number} here now", {
            here: presence?.count ?? 0,
            count: members.count,
          })}
        </p>
      </div>
      {nameNote && <p class="person muted small">{nameNote}</p>}
      {search || (paging.value && members.count > members.items.length) ? (
        <Paged search={search} manage={manage} />
      ) : (
        <>
          <MemberList
            members={members.items.map((item) => ({ ...item, connected: connected.has(item.id) }))}
            manage={manage}
          />
          {members.count > members.items.length && (
            <Button onClick={() => (paging.value = true)}>{t("Show more")}</Button>
          )}
        </>
      )}
      {managing.value && (
        <PersonActions person={managing.value} onClose={() => (managing.value = undefined)} />
      )}
    </div>
  );
}

function Paged(props: { search: string; manage: Manage }) {
  const room = useRoom();
  const { search } = props;
  const { items, more, error } = useLivePages(
    (after?: string) =>
      api("GET /api/rooms/{room}/people", { room: room.id, query: { search, after } }),
    [room.observe("members").value, room.observe("presence").value],
    [search],
    2,
  );
  return (
    <>
      <MemberList members={items ?? []} manage={props.manage} />
      {items?.length === 0 && <p class="person muted">{t("Nobody here has that name.")}</p>}
      <ShowMore more={more} error={error} />
    </>
  );
}

function MemberList(props: { members: (MemberItem & { connected: boolean })[]; manage: Manage }) {
  const room = useRoom();
  const me = room.observe("me").value?.user;
  const describe = ({ id, role, bot, mute }: MemberItem) =>
    [
      // The others have a badge.
      !bot && (role === "viewer" || role === "member") && ROLE_NAMES[role],
      mute && describeMute(mute),
      id === me && t("you"),
    ]
      .filter(Boolean)
      .join(" · ");
  return (
    <ul aria-label={t("Members")}>
      {props.members.map((member) => (
        <PersonRow
          key={member.id}
          person={member}
          badge={<RoleBadge role={member.role} bot={member.bot} />}
          note={describe(member)}
          connected={member.connected}
        >
          {mayManage(room, member.role) && (
            <IconButton
              label={t("Manage {name}", { name: member.name })}
              icon={Ellipsis}
              onClick={() => props.manage(member)}
            />
          )}
        </PersonRow>
      ))}
    </ul>
  );
}
