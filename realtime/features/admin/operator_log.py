"""The record of what administrators and the command line did. It holds only ids, so never a secret."""

from typing import Annotated, Literal

import msgspec

from consistency import Database, Transaction
from realtime.access.permissions import Who
from realtime.access.rights import Person
from realtime.engine.decoding import Count, Fields
from realtime.engine.endpoints import Call, endpoint
from realtime.features.accounts.store import person_sql

MAX_ENTRIES = 10_000
"""The newest of each action are kept, so that creating many accounts pushes out no password reset."""

Action = Literal[
    "create-account",
    "create-admin",
    "reset-password",
    "promote",
    "demote",
    "first-admin",
    "group-promote",
    "group-demote",
    "allow-library",
    "deny-library",
    "ban",
    "unban",
    "close-room",
    "hand-over",
]

_INSERT = "INSERT INTO operator_actions (actor, action, target_user, target_room) VALUES ($1, $2, $3, $4)"
_PRUNE = """
DELETE FROM operator_actions WHERE action = $1
AND seq <= (SELECT seq FROM operator_actions WHERE action = $1 ORDER BY seq DESC OFFSET $2 LIMIT 1)
"""
_USERNAME = "coalesce(person.username, person.name)"
_PAGE = f"""
SELECT coalesce(json_agg(page ORDER BY seq DESC), '[]') FROM (
    SELECT seq, (extract(epoch FROM at) * 1000)::bigint AS at, action, target_room AS room,
           {person_sql("actor", _USERNAME)} AS actor, {person_sql("target_user", _USERNAME)} AS user
    FROM operator_actions WHERE seq < $1 ORDER BY seq DESC LIMIT $2
) AS page
"""


class OperatorLogQuery(Fields, frozen=True):
    before: Count = 2**53
    limit: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 50


class OperatorLogEntry(msgspec.Struct, frozen=True):
    seq: int
    at: int
    actor: Person | None
    """Null is the command line. Here and in `user`, an account goes by its username, which cannot change."""
    action: Action
    user: Person | None
    room: str | None


class OperatorLogPage(msgspec.Struct, frozen=True):
    items: list[OperatorLogEntry]
    next: int | None
    """Pass it as `before` for the next page. Null on the last."""


async def record(
    transaction: Transaction, actor: str | None, action: Action, user: str | None, room: str | None
) -> None:
    await transaction.connection.execute(_INSERT, actor, action, user, room)
    await transaction.connection.execute(_PRUNE, action, MAX_ENTRIES)


async def load_log(database: Database, query: OperatorLogQuery) -> OperatorLogPage:
    found = await database.fetchval(_PAGE, query.before, query.limit + 1)
    entries = msgspec.json.decode(found, type=list[OperatorLogEntry])
    items = entries[: query.limit]
    return OperatorLogPage(items, items[-1].seq if len(entries) > len(items) else None)


@endpoint("GET", "/api/admin/audit", needs=Who.ADMIN)
async def read_operator_log(call: Call, query: OperatorLogQuery) -> OperatorLogPage:
    """For administrators: what they and the command line have done, newest first."""
    return await load_log(call.services.coordinator.database, query)
