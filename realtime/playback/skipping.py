"""Voting to skip the current item. It takes more than half of those present who may vote."""

import msgspec

from consistency import Connection, Versioned
from realtime.core.commands import Context, command
from realtime.core.domains import ROOM
from realtime.core.permissions import MEMBER, Permission, any_of
from realtime.core.resources import State, declare
from realtime.playback import rules
from realtime.playback.commands import ForItem
from realtime.playback.players import STANDING_COLUMNS, permissions_of
from realtime.playback.progress import forget_votes, item_beside, save_playback
from realtime.playback.store import load_playback, milliseconds
from realtime.rooms.presence import connected_users

MAY_VOTE = any_of(Permission.PLAYLIST_ADD, Permission.PLAYBACK_CONTROL)
"""Those who have a say in what is watched. People with chat alone neither vote nor raise the bar."""

_ELECTORATE = f"""
SELECT {STANDING_COLUMNS}, count(*) AS heads, count(skip_votes.user_id) AS votes
FROM members LEFT JOIN skip_votes USING (room_id, user_id)
WHERE room_id = $1 AND status = 'member' AND user_id IN (
    SELECT unnest($2::text[])
    UNION SELECT user_id FROM skip_votes WHERE room_id = $1
    UNION SELECT user_id FROM players WHERE room_id = $1 AND present AND NOT left_behind
)
GROUP BY role, granted, revoked
"""
_CURRENT = """
SELECT media_id, (extract(epoch FROM statement_timestamp()) * 1e6)::bigint AS version
FROM playback WHERE room_id = $1
"""
_CAST = "INSERT INTO skip_votes (room_id, user_id) VALUES ($1, $2) ON CONFLICT DO NOTHING"
_WITHDRAW = "DELETE FROM skip_votes WHERE room_id = $1 AND user_id = $2"


class SkipTally(msgspec.Struct, frozen=True):
    media: str | None
    votes: int
    needed: int


class SkipVote(ForItem, frozen=True):
    skip: bool = True


async def _load_tally(connection: Connection, room: str) -> Versioned[SkipTally]:
    current = await connection.fetchrow(_CURRENT, room)
    groups = await connection.fetch(_ELECTORATE, room, list(await connected_users(connection, room)))
    voters = [group for group in groups if MAY_VOTE.any_of & permissions_of(group)]
    votes, heads = (sum(group[count] for group in voters) for count in ("votes", "heads"))
    media, version = current or (None, 0)
    return Versioned(SkipTally(media, votes, heads // 2 + 1), (version,))


declare(
    State(
        name="skips",
        needs=MEMBER,
        data=SkipTally,
        source=_load_tally,
        coalesced=True,
        eventual=True,
        about="The votes to skip the current item, and how many were needed at the last of them. Coalesced.",
    )
)


@command("playback.vote_skip", needs=MAY_VOTE)
async def vote_skip(context: Context, fields: SkipVote) -> None:
    """Vote to skip the current item, or take the vote back with `skip: false`.

    The room moves on once more than half of those who are connected and may vote have voted.
    """
    transaction, connection, room = context.transaction, context.connection, context.room
    old = await load_playback(connection, room)
    rules.require_current(old.value, fields.media)
    await connection.execute(_CAST if fields.skip else _WITHDRAW, room, context.actor.user)
    tally = (await _load_tally(connection, room)).value
    if not fields.skip or tally.votes < tally.needed:
        transaction.append(ROOM(room), "skips")
        return
    following = await item_beside(connection, room, old.value, 1)
    await save_playback(transaction, room, old, rules.select(old.value, following, milliseconds(transaction)))
    await forget_votes(transaction, room)  # A list of one item may have come round to the same one.
