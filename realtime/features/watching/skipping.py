"""Voting to skip the current item. It takes more than half of those present who may vote.

A small room counts its votes in the command. A large one counts them a moment later, once for many, and
without its lock.
"""

import asyncio
from collections.abc import Sequence
from functools import partial

import msgspec

from consistency import Connection, Rate, Transaction, Versioned
from realtime.access.domains import ACCESS_TOPIC, ROOM
from realtime.access.permissions import MEMBER, Permission, Role, any_of
from realtime.engine.commands import Context, command
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.jobs import drain, wake
from realtime.engine.resources import CLOCK_VERSION, State
from realtime.engine.services import Services
from realtime.features.rooms import presence
from realtime.features.watching.playback import ForItem
from realtime.features.watching.playback_rules import Playback, require_current
from realtime.features.watching.players import RIGHTS_COLUMNS, permissions_of
from realtime.features.watching.progress import forget_votes, select_following
from realtime.features.watching.store import PLAYBACK_VIEW, load_playback

MAY_VOTE = any_of(Permission.PLAYLIST_ADD, Permission.PLAYBACK_CONTROL)
"""Those who have a say in what is watched. People who may only chat neither vote nor count as present."""

MAX_LISTED = 100
"""With more people connected, the tally reads only voters and those whose rights differ from the usual."""
WINDOW = 0.25
"""Seconds from a vote in a large room until it is counted."""
_WINDOW_PER_VOTE = 0.0002
"""A count reads every vote, so a window that grows with them keeps the cost linear."""
VOTES = Rate("votes to skip", burst=60, every=1)

# $2 is the person who is voting just now, if any. $3 is the usual role in a large room, and otherwise null.
_POSSIBLE_VOTERS = f"""
WITH listed AS (
    SELECT user_id FROM skip_votes WHERE room_id = $1
    UNION SELECT user_id FROM presence WHERE room_id = $1 AND $3::text IS NULL
    UNION SELECT user_id FROM members WHERE room_id = $1 AND status = 'member' AND $3 IS NOT NULL
        AND (granted <> '{{}}' OR revoked <> '{{}}')
    UNION SELECT user_id FROM members WHERE room_id = $1 AND status = 'member' AND $3 IS NOT NULL
        AND granted = '{{}}' AND revoked = '{{}}'
        AND role = ANY(array_remove('{{{",".join(Role)}}}', $3))
), known AS MATERIALIZED (
    SELECT member.*, (
        SELECT true FROM presence WHERE room_id = $1 AND user_id = listed.user_id LIMIT 1
    ) AS connected, (
        SELECT had_socket AND user_id IS DISTINCT FROM $2 FROM skip_votes
        WHERE room_id = $1 AND user_id = listed.user_id
    ) AS vote_needs_socket
    FROM listed, LATERAL (
        SELECT status, role, granted, revoked FROM members
        WHERE room_id = $1 AND user_id = listed.user_id OFFSET 0
    ) AS member
), groups AS (
    SELECT role, granted, revoked, count(*) AS voters, count(vote_needs_socket) AS votes FROM known
    WHERE status = 'member' AND (connected OR NOT vote_needs_socket) GROUP BY role, granted, revoked
    UNION ALL SELECT $3, '{{}}', '{{}}', people - (SELECT count(connected) FROM known), 0
    FROM presence_versions WHERE room_id = $1 AND $3 IS NOT NULL
)
SELECT {RIGHTS_COLUMNS}, voters, votes FROM groups
"""
# Any role would give the right tally. The newest member's is likely to be that of most.
_CURRENT = f"""
SELECT media_id, {CLOCK_VERSION} AS version, (
    SELECT role FROM members WHERE room_id = $1 AND status = 'member'
    AND (SELECT people FROM presence_versions WHERE room_id = $1) > $2 ORDER BY since DESC LIMIT 1
) AS usual_role
FROM playback WHERE room_id = $1
"""
# Returns whether the room is large: $4 is `MAX_LISTED`.
_CAST = """
INSERT INTO skip_votes (room_id, user_id, had_socket)
VALUES ($1, $2, $3 OR EXISTS (SELECT FROM presence WHERE room_id = $1 AND user_id = $2))
ON CONFLICT (room_id, user_id) DO UPDATE SET had_socket = excluded.had_socket
RETURNING EXISTS (SELECT FROM presence_versions WHERE room_id = $1 AND people > $4)
       OR EXISTS (SELECT FROM skip_votes WHERE room_id = $1 OFFSET $4)
"""
# IS TRUE makes it a hash lookup, however small the table was when it was planned.
_CAST_WITHOUT_SOCKET = """
SELECT room_id, array_agg(user_id) FROM skip_votes
WHERE room_id = ANY((SELECT $3::text[])::text[]) AND NOT had_socket
AND ((room_id, user_id) IN (SELECT * FROM unnest((SELECT $1::text[]), (SELECT $2::text[])))) IS TRUE
GROUP BY room_id
"""
_OWN = "SELECT media_id FROM playback JOIN skip_votes USING (room_id) WHERE room_id = $1 AND user_id = $2"
_WITHDRAW = "DELETE FROM skip_votes WHERE room_id = $1 AND user_id = $2"


class SkipTally(msgspec.Struct, frozen=True):
    media: str | None
    votes: int
    needed: int

    @property
    def carried(self) -> bool:
        return self.votes >= self.needed


class OwnVote(msgspec.Struct, frozen=True):
    media: str | None
    """The current item, if you have voted to skip it."""


class SkipVote(ForItem, frozen=True):
    skip: bool = True


async def _load_tally(connection: Connection, room: str, voter: str | None = None) -> Versioned[SkipTally]:
    media, version, usual_role = await connection.fetchrow(_CURRENT, room, MAX_LISTED) or (None, 0, None)
    groups = await connection.fetch(_POSSIBLE_VOTERS, room, voter, usual_role)
    groups = [group for group in groups if MAY_VOTE.any_of & permissions_of(group)]
    votes, voters = (sum(group[count] for group in groups) for count in ("votes", "voters"))
    return Versioned(SkipTally(media, votes, voters // 2 + 1), (version,))


SKIPS_RESOURCE = State(
    name="skips",
    needs=MEMBER,
    data=SkipTally,
    source=_load_tally,
    coalesced=True,
    also_after=("presence", ACCESS_TOPIC),
    max_age=presence.MAX_AGE,
    about="The votes to skip the current item, and how many are needed.",
)


class _Uncounted:
    def __init__(self) -> None:
        self.rooms: set[str] = set()
        self.last_voter: dict[str, str] = {}


async def _skip(transaction: Transaction, room: str, old: Versioned[Playback]) -> None:
    await select_following(transaction, room, old)
    await forget_votes(transaction, room)  # A list of one item may have come round to the same one.


@command("playback.vote_skip", needs=MAY_VOTE, limit=VOTES, reads=[PLAYBACK_VIEW], can_wait=True)
async def vote_skip(context: Context, fields: SkipVote) -> None:
    """Vote to skip the current item, or take the vote back with `skip: false`.

    The room moves on once more than half of those who are connected and may vote have voted. A vote does not
    count while its voter has disconnected, is out of the room or lacks the permission. With over 100
    people or votes, the room moves on a moment after the deciding vote's ack.
    """
    services, transaction = context.services, context.transaction
    room, voter = context.room, context.actor.user
    old = await transaction.read(PLAYBACK_VIEW(room))
    require_current(old.value, fields.media)
    # A socket that has only just opened is not in `presence` yet.
    has_socket = room in services.activity.rooms_of(voter)
    if not fields.skip:
        await transaction.defer(_WITHDRAW, room, voter)
    elif await context.connection.fetchval(_CAST, room, voter, has_socket, MAX_LISTED):
        transaction.after_commit(partial(_count_later, services, room, voter))
    elif (await _load_tally(context.connection, room, voter)).value.carried:
        await _skip(transaction, room, old)
        return
    transaction.append(ROOM(room), "skips")


async def _count_later(services: Services, room: str, voter: str) -> None:
    uncounted = services.local(_Uncounted)
    uncounted.rooms.add(room)
    uncounted.last_voter[room] = voter
    wake(services, count_votes)


async def count_votes(services: Services) -> None:
    coordinator, uncounted, max_votes = services.coordinator, services.local(_Uncounted), 0

    async def count(room: str) -> None:
        nonlocal max_votes
        voter = uncounted.last_voter.pop(room, None)
        async with coordinator.database.connection() as connection:
            cue = (await load_playback(connection, room)).value.cue
            tally = (await _load_tally(connection, room, voter)).value
        max_votes = max(max_votes, tally.votes)
        if tally.carried:
            await coordinator.write(partial(_skip_counted, room=room, cue=cue), exclusive=[ROOM(room)])

    await drain(uncounted.rooms, count, at_once=2)
    await asyncio.sleep(max_votes * _WINDOW_PER_VOTE)


async def _skip_counted(transaction: Transaction, room: str, cue: int) -> None:
    """The votes were counted at this cue. At another, they may have been spent already, by any node."""
    old = await load_playback(transaction.connection, room)
    if old.value.cue == cue or (await _load_tally(transaction.connection, room)).value.carried:
        await _skip(transaction, room, old)


@endpoint("GET", "/api/rooms/{room}/skips/own", needs=MEMBER)
async def read_own_vote(call: Call) -> OwnVote:
    """Your own vote to skip. `skips` names no voters."""
    return OwnVote(await call.services.coordinator.database.fetchval(_OWN, call.room, call.user))


async def expire_votes(services: Services, rooms: Sequence[str], users: Sequence[str]) -> None:
    """These users have disconnected. A vote that one cast before connecting must stop counting too."""
    coordinator = services.coordinator
    for room, voters in await coordinator.database.fetch(_CAST_WITHOUT_SOCKET, rooms, users, [*{*rooms}]):
        await coordinator.write(partial(_note_sockets, room=room, users=voters), exclusive=[ROOM(room)])


async def _note_sockets(transaction: Transaction, room: str, users: list[str]) -> None:
    query = "UPDATE skip_votes SET had_socket = true WHERE room_id = $1 AND user_id = ANY($2)"
    await transaction.connection.execute(query, room, users)
    transaction.append(ROOM(room), "skips")
