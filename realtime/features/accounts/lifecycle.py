"""Ending a user's logins, or the user. Later features do their part through hooks.

Each function that takes a transaction needs the exclusive locks of the users it names. It locks their rooms,
and passes those to the listeners.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from consistency import Transaction
from realtime import markers
from realtime.access.domains import USER, recent_rooms_of
from realtime.access.rights import Status
from realtime.engine.activity import IDLE, count_uptime, forget_activity
from realtime.engine.services import Hook, Services
from realtime.features.accounts.store import end_logins

USER_RENAMED = Hook[Callable[[Transaction, str, str, list[str]], Awaitable[None]]]()
"""With the user, their new name, and their rooms."""
ALL_LOGINS_ENDED = Hook[Callable[[Transaction, str, list[str], str], Awaitable[None]]]()
"""With the user, their rooms, and who did it."""
USER_DELETED = Hook[Callable[[Transaction, str, list[str], bool], Awaitable[None]]]()
"""With the user, their rooms, and whether rooms that they share with others may be deleted too."""
NAME_WITHDRAWN = Hook[Callable[[Transaction, str], Awaitable[None]]]()
"""With a user who has deleted themselves."""
GUEST_MERGED = Hook[Callable[[Transaction, str, str, list[str]], Awaitable[None]]]()
"""With the guest, the account, and the rooms that the guest is in or was in."""

_TOMBSTONE: dict[str, Any] = {
    "deleted": True,
    "name": markers.DELETED_USER,
    "username": None,
    "username_key": None,
    "password_hash": None,
    "admin": False,
    "admin_by_group": False,
    "library": False,
}

_STEP = 1000
# Owning a room keeps a guest for ever, and a bot stays as long as it has a token.
_ABANDONED = f"""
SELECT id FROM users LEFT JOIN last_seen USING (id)
WHERE NOT deleted AND {IDLE} AND CASE kind
    WHEN 'guest' THEN NOT EXISTS (
        SELECT FROM members JOIN rooms ON rooms.id = room_id
        WHERE user_id = users.id AND role = 'owner' AND status = 'member' AND NOT rooms.deleted)
    WHEN 'bot' THEN NOT EXISTS (SELECT FROM logins WHERE user_id = users.id)
END
"""


async def end_all_logins(
    services: Services, transaction: Transaction, user: str, *, actor: str, but: str = "", **columns: object
) -> None:
    rooms = await end_logins(transaction, user, but=but, **columns)
    for listener in services.listeners(ALL_LOGINS_ENDED):
        await listener(transaction, user, rooms, actor)


async def delete_user(
    services: Services, transaction: Transaction, user: str, *, shared_rooms_too: bool = False
) -> None:
    await forget_activity(transaction.connection, user)
    rooms = await end_logins(transaction, user, **_TOMBSTONE)
    for listener in services.listeners(USER_DELETED):
        await listener(transaction, user, rooms, shared_rooms_too)


async def merge_guest(services: Services, transaction: Transaction, guest: str, account: str) -> None:
    """What the guest wrote and added keeps their id, and `merged_into` makes it the account's own."""
    await forget_activity(transaction.connection, guest)
    past = await recent_rooms_of(transaction, guest, Status.BANNED, Status.KICKED, Status.LEFT)
    rooms = await end_logins(transaction, guest, past, merged_into=account, **_TOMBSTONE)
    for listener in services.listeners(GUEST_MERGED):
        await listener(transaction, guest, account, rooms)


async def write_activity(services: Services) -> None:
    await services.activity.write(services.coordinator.database, services.coordinator.now())


async def write_uptime(services: Services) -> None:
    await count_uptime(services.coordinator.database)


async def _delete_if_abandoned(services: Services, user: str, days: int, transaction: Transaction) -> None:
    # Asked again under the lock: they may have signed up, or been handed a room, since they were listed.
    if await transaction.connection.fetchval(f"{_ABANDONED} AND id = $2", days, user):
        await delete_user(services, transaction, user)


async def delete_abandoned_guests(services: Services) -> None:
    coordinator, days = services.coordinator, services.config.guest_retention
    await write_activity(services)
    for [user] in await coordinator.database.fetch(f"{_ABANDONED} LIMIT {_STEP}", days):
        await coordinator.write(partial(_delete_if_abandoned, services, user, days), exclusive=[USER(user)])
