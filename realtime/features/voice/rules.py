"""Who has a seat in a room's call, and for how long."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from realtime.errors import Refusal

MAX_SEATS = 8
RENEW_SECONDS = 20.0
"""A seat is overdue this long after it was last renewed, and is freed after as long again."""


class Seat(msgspec.Struct, frozen=True):
    id: str
    user: str
    login: str
    """Signing this one out ends the seat, though the user may have others."""
    due: float
    overdue: bool = False


def with_seat(seats: Sequence[Seat], new: Seat) -> list[Seat]:
    """A person has one seat, so a second tab, or the same one after a reload, takes over."""
    others = [seat for seat in seats if seat.user != new.user]
    if len(others) >= MAX_SEATS:
        raise Refusal("voice.full", max=MAX_SEATS)
    return [*others, new]


def own_seat(seats: Sequence[Seat], seat_id: str, user: str) -> Seat:
    for seat in seats:
        if (seat.id, seat.user) == (seat_id, user):
            return seat
    raise Refusal("voice.not_in_call")


def renewed(seats: Sequence[Seat], own: Seat, now: float) -> list[Seat]:
    return [replace(seat, due=now + RENEW_SECONDS, overdue=False) if seat == own else seat for seat in seats]


def after_timer(seats: Sequence[Seat], now: float) -> list[Seat]:
    """The second period starts when a node notices, so an outage of any length leaves time to reconnect."""
    return [
        seat if seat.due > now else replace(seat, due=now + RENEW_SECONDS, overdue=True)
        for seat in seats
        if seat.due > now or not seat.overdue
    ]
