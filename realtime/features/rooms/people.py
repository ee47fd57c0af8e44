"""The lists of a room's people: live resources for the first page, and an endpoint for the rest."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Literal, TypeVar

import msgspec
from asyncpg import Record
from msgspec import UNSET, UnsetType

from consistency import Connection, Versioned, View
from realtime.access.domains import ACCESS, ACCESS_TOPIC
from realtime.access.mutes import FOR_GOOD, Mute, stored_mute
from realtime.access.permissions import MEMBER, Permission, Role, any_of
from realtime.access.rights import PersonName, Rights, Status
from realtime.access.store import name_sql
from realtime.engine.decoding import Fields
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.resources import Personal, State
from realtime.features.rooms.member_rules import Outcome, require_known, true_outcome
from realtime.features.rooms.store import load_target

T = TypeVar("T")
PAGE = 100
_NAME = name_sql("$1", "user_id")
_LIST = """
SELECT coalesce((SELECT version FROM room_access WHERE room_id = $1), 0), json_build_object(
    'count', coalesce(({count}), 0), 'items', coalesce((SELECT json_agg(item) FROM ({items}) AS item), '[]')
)
"""
MUTE_SQL = """CASE WHEN 'chat.send' = ANY(revoked)
    THEN json_build_object('reason', coalesce(mute_reason, 'muted'), 'until', muted_until) END"""
_MEMBERS = f"""
SELECT user_id AS id, {_NAME} AS name, role,
       maker IS NOT NULL AS bot, 'chat.send' = ANY(revoked) AS muted, {MUTE_SQL} AS mute
FROM members WHERE room_id = $1 AND status = 'member' ORDER BY since, user_id LIMIT {PAGE}
"""
_MEMBER_COUNT = "SELECT member_count FROM room_access WHERE room_id = $1"
_FROM_WAITING = """
FROM members JOIN users ON id = user_id
WHERE room_id = $1 AND status = 'waiting' AND NOT banned AND NOT deleted
"""
_WAITING = (
    f"SELECT id, {_NAME} AS name, needs_approval AS removed_before,"
    " (needs_approval AND outcome = 'turned_down') IS TRUE AS turned_down"
    f" {_FROM_WAITING} ORDER BY since, id LIMIT {PAGE}"
)
# The statuses are literals and not parameters, so that PostgreSQL can tell which partial index fits.
_WHO = {
    "member": "status = 'member'",
    "muted": "status = 'member' AND 'chat.send' = ANY(revoked)"
    " AND coalesce(mute_reason, 'timeout') = 'timeout'",
    "waiting": "status = 'waiting'",
    # A merged guest is left out wherever their account has taken their place.
    "left": "status = 'left' AND NOT EXISTS ("
    "SELECT FROM members AS account WHERE account.room_id = $1 AND account.user_id = merged_into)",
    "removed": "status IN ('kicked', 'banned')",
}
_PEOPLE = """
SELECT id, {name} AS name, role, status, outcome, maker IS NOT NULL AS bot,
       'chat.send' = ANY(revoked) AS muted,
       mute_reason, muted_until, revoked,
       EXISTS (SELECT FROM presence WHERE room_id = $1 AND presence.user_id = id) AS connected,
       (extract(epoch FROM since) * 1000)::bigint AS since,
       (extract(epoch FROM since) * 1000000)::bigint || '-' || id AS cursor
FROM members JOIN users ON id = user_id
WHERE room_id = $1 AND {who} AND (maker IS NULL OR status = 'member')
  AND ($6 = '' OR {name} ~ $2 OR id = $6)
  AND (since, user_id) {beyond} (timestamptz 'epoch' + $3::bigint * interval '1 microsecond', $4)
ORDER BY members.since {order}, user_id {order} LIMIT $5
"""
_OLDEST_FIRST = {"beyond": ">", "order": "ASC", "start": "0-0"}
_NEWEST_FIRST = {"beyond": "<", "order": "DESC", "start": f"{2**53}-0"}


class Me(msgspec.Struct, frozen=True):
    user: str
    role: Role
    permissions: list[Permission]
    muted: Mute | None
    name: str
    """In this room: your own, with a number if it looks like one that someone had here first."""


class MemberItem(msgspec.Struct, frozen=True):
    id: str
    name: str
    role: Role
    bot: bool
    muted: bool
    mute: Mute | UnsetType | None = UNSET
    """Why and until when. Only for someone who is muted."""

    def __post_init__(self) -> None:
        if self.mute is None:  # Left out, since each viewer is sent a hundred of these items.
            msgspec.structs.force_setattr(self, "mute", UNSET)


class Members(msgspec.Struct, frozen=True):
    count: int
    items: list[MemberItem]


def _describe(rights: Rights) -> Me:
    return Me(rights.user, rights.role, sorted(rights.permissions), rights.mute, rights.name)


def list_loader(data: type[T], items: str, count: str = "0") -> Callable[..., Awaitable[Versioned[T]]]:
    """Loads a list that changes with the room's Access, from the queries for its `items` and its `count`."""
    query = _LIST.format(items=items, count=count)

    async def load(connection: Connection, room: str) -> Versioned[T]:
        [(version, text)] = await connection.fetch(query, room)
        return Versioned(msgspec.json.decode(text, type=data), (version,))

    return load


ME_RESOURCE = Personal(
    name="me", needs=MEMBER, data=Me, describe=_describe, about="Your own role and permissions, and any mute."
)
MEMBERS_RESOURCE = State(
    name="members",
    needs=Permission.MEMBERS_READ,
    data=Members,
    source=View("members", Members, sources=[ACCESS], load=list_loader(Members, _MEMBERS, _MEMBER_COUNT)),
    topic=ACCESS_TOPIC,
    coalesced=True,
    about=f"How many members there are, and the first {PAGE} to have joined.",
)


class WaitingItem(msgspec.Struct, frozen=True):
    id: str
    name: str
    removed_before: bool
    """A host has removed or turned down this very user. A private window makes a new one."""
    turned_down: bool = False
    """It was the latter."""


class Waiting(msgspec.Struct, frozen=True):
    count: int
    items: list[WaitingItem]


WAITING_RESOURCE = State(
    name="waiting",
    needs=Permission.MEMBERS_MANAGE,
    data=Waiting,
    source=View(
        "waiting",
        Waiting,
        sources=[ACCESS],
        load=list_loader(Waiting, _WAITING, f"SELECT count(*) {_FROM_WAITING}"),
    ),
    topic=ACCESS_TOPIC,
    coalesced=True,
    about=f"How many people are waiting to be let in, and the first {PAGE} to have asked.",
)


class PeopleQuery(Fields, frozen=True):
    status: Literal["member", "muted", "waiting", "left", "removed"] = "member"
    search: PersonName = ""
    after: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,16}-\w{1,64}$")] | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=PAGE)] = PAGE


class PersonItem(MemberItem, frozen=True, kw_only=True):
    status: Status
    outcome: Outcome | None
    connected: bool
    since: int
    """When they got this status."""


class PeoplePage(msgspec.Struct, frozen=True):
    items: list[PersonItem]
    next: str | None
    """Pass it as `after` for the next page. Null on the last."""


class MemberRights(msgspec.Struct, frozen=True):
    status: Status
    role: Role
    grant: list[Permission]
    revoke: list[Permission]
    mute: Mute | UnsetType = UNSET
    """Only if `chat.send` is in `revoke` for a timeout or a newcomer's wait."""
    bot: bool | UnsetType = UNSET
    """Only for a bot."""


def _person(row: Record) -> PersonItem:
    mute = stored_mute(row["revoked"], row["mute_reason"], row["muted_until"])
    return msgspec.convert(
        {**row, "outcome": true_outcome(row["status"], row["outcome"]), "mute": mute}, PersonItem
    )


@endpoint("GET", "/api/rooms/{room}/people", needs=any_of(Permission.MEMBERS_READ, Permission.MEMBERS_MANAGE))
async def list_people(call: Call, query: PeopleQuery) -> PeoplePage:
    """The members in order of arrival, or those whose name contains or id is `search`. Needs `members.read`.

    With `members.manage`, `status` can instead choose those who wait, have left, or were kicked or banned,
    or the members whom a host has muted or timed out.
    Those who left come latest first, and include users who have been deleted.
    """
    await call.require(
        any_of(Permission.MEMBERS_READ if query.status == "member" else Permission.MEMBERS_MANAGE)
    )
    direction = _NEWEST_FIRST if query.status == "left" else _OLDEST_FIRST
    room, (since, user) = call.room, (query.after or direction["start"]).split("-")
    async with call.budget().turn("listings"):
        rows = await call.services.coordinator.database.fetch(
            _PEOPLE.format(who=_WHO[query.status], name=_NAME, **direction),
            room,
            in_any_case(query.search),
            int(since),
            user,
            query.limit + 1,
            query.search,
        )
    items = [_person(row) for row in rows[: query.limit]]
    return PeoplePage(items, rows[-2]["cursor"] if len(rows) > len(items) else None)


@endpoint("GET", "/api/rooms/{room}/people/{user}", needs=Permission.MEMBERS_MANAGE)
async def read_overrides(call: Call) -> MemberRights:
    """One person's role and overrides, as `member.permissions` takes them. Needs `members.manage`."""
    member = (await load_target(call.services.coordinator.database, call.room, call.path["user"])).member
    require_known(member)
    grant, revoke = sorted(member.granted), sorted(member.revoked)
    mute = member.mute if member.mute and member.mute != FOR_GOOD else UNSET
    return MemberRights(member.status, member.role, grant, revoke, mute, member.maker is not None or UNSET)


def in_any_case(text: str) -> str:
    """A pattern for `~`. PostgreSQL's own case folding knows only ASCII in the C locale."""
    forms = ({char, char.lower()[0], char.upper()[0]} for char in text)
    return "".join("[" + "".join(f"\\U{ord(char):08x}" for char in chars) + "]" for chars in forms)
