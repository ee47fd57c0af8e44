"""Players' reports, and the resource that shows whom the room is waiting for and who is in trouble.

A report is a message, not a command: a thousand of them after each seek must not queue for the room's lock,
ahead of its chat and its controls. The node stores many at once, and then reviews the room once for them all.
"""

import math
from enum import StrEnum
from typing import Annotated

import msgspec

from consistency import Connection, Rate, Versioned
from realtime.access.domains import ACCESS_TOPIC
from realtime.access.permissions import MEMBER, Permission
from realtime.access.rights import Person
from realtime.access.store import name_sql
from realtime.engine.decoding import Count, Fields, Id
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.messages import MessageContext, message, run_message
from realtime.engine.resources import CLOCK_VERSION, State
from realtime.errors import Refusal
from realtime.features.watching.playback_rules import MAX_POSITION
from realtime.features.watching.players import AWAITED, IS_MEMBER, LEFT_BEHIND, READINESS_TOPIC, STORED_ROOM
from realtime.features.watching.reports import Closing, Report, store
from realtime.features.watching.reviewer import QUIET_WAIT
from realtime.features.watching.store import PLAYBACK_VIEW

MAX_NAMED = 10
REPORTS = Rate("reports from a player", burst=200, every=0.05)

_IS_TROUBLED = (
    f"room_id = room.id AND present AND trouble IS NOT NULL AND media_id = room.media AND {IS_MEMBER}"
)
# IS TRUE makes it a hash lookup. As a join, planned while rooms were small, it could be quadratic.
_AMONG_MEMBERS = "(user_id IN (SELECT user_id FROM members WHERE room_id = $1 AND status = 'member')) IS TRUE"
_TALLY = f"""
SELECT {CLOCK_VERSION} AS version, room.cue, tally.*
FROM {STORED_ROOM}, LATERAL (
    WITH here AS (
        SELECT user_id, {AWAITED} AS awaited FROM players
        WHERE room_id = $1 AND present AND room.waiting AND {_AMONG_MEMBERS}
        AND (room.checking OR NOT {LEFT_BEHIND} OR {AWAITED})
    ), troubled AS (
        SELECT user_id, trouble FROM players WHERE {_IS_TROUBLED}
    )
    SELECT count(*) AS players, count(*) FILTER (WHERE NOT awaited) AS ready, (
        SELECT coalesce(json_agg(named ORDER BY name), '[]') FROM (
            SELECT user_id AS id, {name_sql("$1", "user_id")} AS name FROM here WHERE awaited
            ORDER BY user_id LIMIT {MAX_NAMED}
        ) AS named
    ) AS late, (SELECT count(*) FROM troubled) AS troubled, (
        SELECT coalesce(json_agg(named ORDER BY name), '[]') FROM (
            SELECT user_id AS id, {name_sql("$1", "user_id")} AS name, trouble FROM troubled
            ORDER BY user_id LIMIT {MAX_NAMED}
        ) AS named
    ) AS troubles
    FROM here
) AS tally WHERE room.id = $1
"""


class PlayerStatus(StrEnum):
    LOADING = "loading"
    READY = "ready"
    UNABLE = "unable"


class Trouble(StrEnum):
    BUFFERING = "buffering"
    NO_COPY = "no_copy"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    FORMAT = "format"
    BACKGROUND = "background"
    OTHER = "other"
    ONE_SPEED = "one_speed"
    OTHER_FILE = "other_file"


_STATUS_OF = {
    Trouble.BUFFERING: PlayerStatus.LOADING,
    Trouble.ONE_SPEED: PlayerStatus.READY,
    Trouble.OTHER_FILE: PlayerStatus.READY,
}


class PlayerReport(Fields, frozen=True):
    cue: Count
    status: PlayerStatus
    duration: Annotated[float, msgspec.Meta(gt=0, le=MAX_POSITION)] | None = None
    live: bool = False
    confirmed: bool = False
    trouble: Trouble | None = None
    """`buffering` goes with `loading`, once a stall has lasted. `one_speed` (it cannot follow the room's) and
    `other_file` (its copy differs) go with `ready`. The others say why it is `unable`."""
    page: Id | None = None
    """Any id for this run of the player. It makes it a viewer, whose place the room keeps."""

    def __post_init__(self) -> None:
        if self.live and self.duration is not None:
            raise Refusal("player.live_with_duration")
        fitting = _STATUS_OF.get(self.trouble or Trouble.OTHER, PlayerStatus.UNABLE)
        if self.trouble and self.status is not fitting:
            raise Refusal("player.wrong_trouble", trouble=self.trouble.value, status=fitting.value)


class TroubledViewer(msgspec.Struct, frozen=True):
    id: str
    name: str
    trouble: Trouble


class Readiness(msgspec.Struct, frozen=True):
    """For `playback`'s wait at this `cue`. `late` names the first few of the players that are not ready."""

    cue: int
    players: int
    ready: int
    late: list[Person]
    troubled: int
    """How many players are stalled or cannot play the item, in a wait or not."""
    troubles: list[TroubledViewer]
    """The first few of those."""


@message("player.report", needs=MEMBER, limit=REPORTS, reads=[PLAYBACK_VIEW])
async def report(context: MessageContext, fields: PlayerReport) -> None:
    """Give your player's status at the `cue` in `playback`, and the room will wait for it from now on.

    `status` is `ready` once it can play from the room's position, and `unable` if it cannot play the item.
    Give the item's `duration` in seconds, or `live`, once known. `confirmed` answers a ready check. Report
    again for each new cue and each new socket. An outdated cue gets `conflict`.
    """
    services, room, rights = context.services, context.room, context.actor
    state = context.content[PLAYBACK_VIEW(room)].value
    if fields.cue != state.cue:
        raise Refusal("player.outdated_cue", cue=state.cue)
    unable = fields.status is PlayerStatus.UNABLE
    trouble = fields.trouble or (Trouble.OTHER if unable else None)
    row = Report(
        room,
        rights.user,
        services.coordinator.now(),
        Permission.PLAYBACK_CONTROL in rights.permissions,
        fields.cue,
        fields.status is not PlayerStatus.LOADING and trouble is not Trouble.NO_COPY,
        fields.confirmed,
        state.media,
        unable,
        math.inf if fields.live else fields.duration,
        fields.page,
        trouble.value if trouble else None,
    )
    await store(services, row, from_host=rights.is_host)


@message("player.close", needs=MEMBER, limit=REPORTS)
async def close(context: MessageContext, fields: Fields) -> None:
    """Say that a viewer's page is closing, so that the end of its socket is not taken for a dropped link."""
    await store(
        context.services, Closing(context.room, context.actor.user, context.services.coordinator.now())
    )


@endpoint("POST", "/api/rooms/{room}/player", needs=MEMBER, status=204)
async def report_player(call: Call, body: PlayerReport) -> None:
    """The message `player.report`, for a client with no socket."""
    await run_message(call.services, call.caller, call.room, report, body)


async def _load_tally(connection: Connection, room: str) -> Versioned[Readiness]:
    if (row := await connection.fetchrow(_TALLY, room)) is None:
        return Versioned(Readiness(0, 0, 0, [], 0, []), (0,))
    late = msgspec.json.decode(row["late"], type=list[Person])
    troubles = msgspec.json.decode(row["troubles"], type=list[TroubledViewer])
    tally = Readiness(row["cue"], row["players"], row["ready"], late, row["troubled"], troubles)
    return Versioned(tally, (row["version"],))


READINESS_RESOURCE = State(
    name=READINESS_TOPIC,
    needs=Permission.MEMBERS_READ,
    data=Readiness,
    source=_load_tally,
    coalesced=True,
    # With presence, because a node may die before it has announced a player's trouble.
    also_after=("playback", "presence", ACCESS_TOPIC),
    sent_with="playback",
    delay=QUIET_WAIT,
    max_age=5.0,
    # Only a change of trouble is in the log, and its end may be missed there. Other reports count in a wait.
    polled_while=lambda readiness: bool(readiness.players or readiness.troubled),
    about="Whom the room is waiting for, and who is stalled or cannot play the item.",
)
