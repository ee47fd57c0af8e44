"""Taking, keeping and giving up a seat in the call. Each holds the room's lock, so the limit is exact."""

from collections.abc import Sequence

import msgspec

from consistency import Transaction
from realtime.access.domains import ROOM
from realtime.access.permissions import MEMBER, Permission
from realtime.access.tokens import new_id
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, Id
from realtime.engine.services import Services
from realtime.engine.timers import timer
from realtime.features.voice import rules
from realtime.features.voice.relay import IceServer, ice_servers
from realtime.features.voice.roster import TOPIC, load_roster
from realtime.features.voice.rules import Seat

_SAVE = """
INSERT INTO calls AS old (room_id, version, seats) VALUES ($1, $2, $3)
ON CONFLICT (room_id) DO UPDATE SET version = old.version + excluded.version, seats = excluded.seats
"""


async def _load(transaction: Transaction, room: str) -> list[Seat]:
    """Saving these drops the seats of those who may no longer talk."""
    return (await load_roster(transaction.connection, room)).seats


async def _save(transaction: Transaction, room: str, old: Sequence[Seat], new: Sequence[Seat]) -> None:
    is_news = [seat.id for seat in old] != [seat.id for seat in new]
    await transaction.defer(_SAVE, room, int(is_news), msgspec.json.encode(new).decode())
    if is_news:
        transaction.append(ROOM(room), TOPIC)
    if new:
        await free_seats.set(transaction, room, min(seat.due for seat in new))
    else:
        await free_seats.cancel(transaction, room)


@timer("voice seats")
async def free_seats(services: Services, transaction: Transaction, room: str, keys: list[str]) -> None:
    seats = await _load(transaction, room)
    await _save(transaction, room, seats, rules.after_timer(seats, transaction.now))


class OwnSeat(Fields, frozen=True):
    seat: Id


class SeatHeld(msgspec.Struct, frozen=True):
    seat: str
    seats: list[str]
    """The ids of all who are in the call."""
    ice_servers: list[IceServer]
    """For new connections. Empty if the server has no relay."""


def _held(context: Context, own: Seat, seats: Sequence[Seat]) -> SeatHeld:
    servers = ice_servers(context.services.config, context.caller.base_url, own.user, context.transaction.now)
    return SeatHeld(own.id, [seat.id for seat in seats], servers)


@command("voice.join", needs=Permission.VOICE_TALK, secret=True, can_wait=True)
async def join(context: Context, fields: Fields) -> SeatHeld:
    """Take a seat in the call, in place of any that you had. Send `voice.stay` every 10 s to keep it."""
    transaction, token = context.transaction, context.caller.require_token()
    own = Seat(new_id(), token.user, token.login, transaction.now + rules.RENEW_SECONDS)
    old = await _load(transaction, context.room)
    new = rules.with_seat(old, own)
    await _save(transaction, context.room, old, new)
    return _held(context, own, new)


@command("voice.stay", needs=Permission.VOICE_TALK, secret=True)
async def stay(context: Context, fields: OwnSeat) -> SeatHeld:
    """Keep your seat in the call for 40 s more, and get fresh credentials for the relay."""
    seats = await _load(context.transaction, context.room)
    own = rules.own_seat(seats, fields.seat, context.actor.user)
    await _save(context.transaction, context.room, seats, rules.renewed(seats, own, context.transaction.now))
    return _held(context, own, seats)


@command("voice.leave", needs=MEMBER)
async def leave(context: Context, fields: OwnSeat) -> None:
    """Give up your seat in the call, if you still have it."""
    old = await _load(context.transaction, context.room)
    new = [seat for seat in old if (seat.id, seat.user) != (fields.seat, context.actor.user)]
    # Also a seat that a mute has only hidden, or it would show again when the mute ends.
    if new != old or Permission.VOICE_TALK not in context.actor.permissions:
        await _save(context.transaction, context.room, old, new)
