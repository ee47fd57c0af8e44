"""Resources: what members read once, or observe through a pump. Both check the resource's need."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from consistency import Connection, Event, Versioned, View
from realtime.access.permissions import Need, Permission
from realtime.access.rights import Rights
from realtime.engine.budgets import Budget
from realtime.engine.services import Caller, Services
from realtime.errors import Refusal

MAX_REPLAY_BYTES = 2**20
CLOCK_VERSION = "(extract(epoch FROM statement_timestamp()) * 1e6)::bigint"
"""SQL for the version of an eventual state that stores none: the time of the read, in microseconds."""

Load = Callable[[Connection, str], Awaitable[Versioned[Any]]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Resource:
    name: str
    needs: Need | Permission
    data: Any
    """The type of what clients get."""
    about: str

    @cached_property
    def need(self) -> Need:
        return Need.of(self.needs)

    @property
    def description(self) -> str:
        return self.about


@dataclass(frozen=True, kw_only=True, eq=False)
class State(Resource):
    """A value that is sent, whole or as a patch, after each event or signal on its topic."""

    source: View[Any] | Load
    """A view keyed by the room, or else a query: for secrets, which no cache may hold, and eventual data."""
    topic: str | None = None
    """Its own name, unless given."""
    also_after: tuple[str, ...] = ()
    """Other topics whose news may change it."""
    sent_with: str | None = None
    """A topic of `also_after` that is pushed at once. If this state has news too, they share a write."""
    delay: float = 0.0
    """Seconds that its push waits if only `sent_with` has news, since more is likely to follow."""
    coalesced: bool = False
    """Sent at most once in a window that grows with the room, for what changes as people come and go."""
    max_age: float | None = None
    """Makes it eventual: what anyone reads or last got is at most this many seconds out of date.

    Half is for the pump to learn of a change, also without the bus, and half for its window. So each change
    must be in the log, or be signalled by every node for itself, or happen while `polled_while` holds.
    """
    polled_while: Callable[[Any], bool] | None = None
    """While this holds for its value, an eventual state is loaded again unprompted. Never in an idle room."""

    def __post_init__(self) -> None:
        if self.polled_while and self.max_age is None:
            raise ValueError(f"the resource {self.name} is polled, so it needs a max_age")

    @property
    def eventual(self) -> bool:
        """A new observer always gets a first state, but it may be the one that the others last got."""
        return self.max_age is not None

    @property
    def max_window(self) -> float:
        return math.inf if self.max_age is None else self.max_age / 2

    @property
    def description(self) -> str:
        return f"{self.about} At most {self.max_age:g} s out of date." if self.eventual else self.about

    def follows(self, topics: Set[str]) -> bool:
        return (self.topic or self.name) in topics or not topics.isdisjoint(self.also_after)

    def goes_along(self, topics: Set[str]) -> bool:
        return self.sent_with in topics and (self.topic or self.name) in topics

    def is_put_off(self, topics: Set[str]) -> bool:
        return self.sent_with in topics and not self.goes_along(topics)


@dataclass(frozen=True, kw_only=True, eq=False)
class Personal(Resource):
    """A value that follows from the observer's own rights."""

    describe: Callable[[Rights], object]


class Replay(NamedTuple):
    reset: bool
    events: Sequence[Event]
    end: int
    """The `seq` of the newest event, whether or not it is among `events`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Events(Resource):
    """The events in the room's log whose topic is this name. Their payloads are JSON."""

    replay: Callable[[Connection, str, Set[int | None]], Awaitable[Mapping[int | None, Replay]]]
    """For each cursor, and for None, what its observer has missed: at most `MAX_REPLAY_BYTES` in all."""
    latest: Load
    """What `read_resource` returns."""
    latest_data: Any

    @property
    def reset_topic(self) -> str:
        """After an event on it, everyone who observes gets `reset` and the recent history.

        Its transaction must then add an event of this resource, and leave no earlier cursor resumable.
        """
        return f"{self.name}/reset"


@dataclass(frozen=True, kw_only=True, eq=False)
class Signals(Resource):
    """The room's signals whose topic is this name: JSON that is never stored, and may be lost."""

    def topic_for(self, recipient: str) -> str:
        return f"{self.name}/{recipient}" if recipient else self.name


def split_topic(topic: str) -> tuple[str, str]:
    """A signal's resource, and its recipient if it has one."""
    name, _, recipient = topic.partition("/")
    return name, recipient


async def read_resource(
    services: Services, caller: Caller, room: str, resource: Resource
) -> tuple[int, object]:
    """Its version and its value. Like a push, it reads the content first and the rights second."""
    if isinstance(resource, Personal):
        authorized = await services.authorize(caller, room, resource.need)
        return authorized.version, resource.describe(authorized.rights)
    if not isinstance(resource, State | Events):
        raise Refusal("resource.not_kept", name=resource.name)
    source = resource.source if isinstance(resource, State) else resource.latest
    if isinstance(source, View):
        entry = source(room)
        reading = (await services.authorize(caller, room, resource.need, [entry])).content[entry]
        return reading.version, reading.value
    await services.authorize(caller, room, resource.need)  # This one only spares PostgreSQL the strangers.
    async with (
        Budget(services, caller).turn("history"),
        services.coordinator.database.connection() as connection,
    ):
        value, versions = await source(connection, room)
    await services.authorize(caller, room, resource.need)
    return sum(versions), value
