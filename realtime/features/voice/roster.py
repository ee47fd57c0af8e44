"""Who is in a room's call: those with a seat who may talk.

It is worked out from rights at each read. So whatever takes a right away, another program included, takes the
person off the roster in the same commit, with no code of its own.
"""

from contextlib import suppress
from typing import NamedTuple

import msgspec

from consistency import Connection, Database, Versioned
from realtime.access.domains import ACCESS_TOPIC
from realtime.access.permissions import Permission
from realtime.access.rights import Person, Rights, admit
from realtime.access.store import AudienceChanges, load_audience
from realtime.engine.resources import State
from realtime.errors import Refusal
from realtime.features.voice.rules import MAX_SEATS, Seat

TOPIC = "voice"
_SEATS = """
SELECT coalesce(calls.version, 0), room_access.version, coalesce(seats::text, '[]')
FROM room_access LEFT JOIN calls USING (room_id) WHERE room_id = $1
"""


class Roster(NamedTuple):
    seats: list[Seat]
    names: dict[str, str]
    """By user."""
    versions: tuple[int, int]


def _may_talk(seat: Seat, audience: AudienceChanges, room: str) -> Rights | None:
    """A login that expires cannot renew its seat, so the time is not compared here."""
    if (login := audience.logins.get(seat.login)) and (member := audience.members.get(seat.user)):
        with suppress(Refusal):
            rights = admit(login, member.membership(audience.room).value, room)
            return rights if Permission.VOICE_TALK in rights.permissions else None
    return None


async def _load_seats(source: Connection | Database, room: str) -> tuple[list[Seat], int, int]:
    rows = await source.fetch(_SEATS, room)
    version, access_version, stored = rows[0] if rows else (0, 0, "[]")
    return msgspec.json.decode(stored, type=list[Seat]), version, access_version


async def load_roster(source: Connection | Database, room: str) -> Roster:
    seats, version, access_version = await _load_seats(source, room)
    while seats:
        audience = await load_audience(source, room, None, [seat.user for seat in seats])
        if audience.version != access_version:
            # Older seats with newer rights could add up to the version of another roster.
            earlier = seats, version
            seats, version, access_version = await _load_seats(source, room)
            if (seats, version) != earlier:
                continue
        names = {seat.user: rights.name for seat in seats if (rights := _may_talk(seat, audience, room))}
        return Roster([seat for seat in seats if seat.user in names], names, (version, audience.version))
    return Roster([], {}, (version, access_version))


class VoiceSeat(msgspec.Struct, frozen=True):
    id: str
    """New each time that someone joins."""
    user: Person


class VoiceCall(msgspec.Struct, frozen=True):
    seats: list[VoiceSeat]


async def _load(connection: Connection, room: str) -> Versioned[VoiceCall]:
    seats, names, versions = await load_roster(connection, room)
    shown = [VoiceSeat(seat.id, Person(seat.user, names[seat.user])) for seat in seats]
    return Versioned(VoiceCall(shown), versions)


VOICE_RESOURCE = State(
    name=TOPIC,
    needs=Permission.VOICE_TALK,
    data=VoiceCall,
    source=_load,
    also_after=(ACCESS_TOPIC,),
    about=f"The call's seats, at most {MAX_SEATS}. Close your connection to a seat as soon as it is gone.",
)
