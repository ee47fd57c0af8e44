"""When each of a room's states is due to be pushed."""

from collections.abc import Callable, Collection, Iterable, Mapping, Set
from typing import Any

from realtime.engine.resources import Resource, State

# A window in proportion to the room keeps the cost of filling it linear.
_WINDOW_PER_SUBSCRIBER = 0.001


def _window(state: State, subscribers: int) -> float:
    return min(subscribers * _WINDOW_PER_SUBSCRIBER, state.max_window)


class StateSchedule:
    """Times are the event loop's."""

    def __init__(self, resources: Iterable[Resource], wake: Callable[[], None]) -> None:
        self._resources = resources
        self._wake = wake
        self._changed: set[State] = set()
        self._quiet_until: dict[State, float] = {}
        self._poll_at: dict[State, float] = {}
        self._catch_up_at: float | None = None
        self.skipped: set[State] = set()
        """Those that some observer was not sent. To catch up, they are pushed as if they had changed."""

    def catch_up(self) -> None:
        self._catch_up_at = 0
        self._wake()

    def catch_up_at(self, time: float) -> None:
        """Unless that is planned already."""
        if self._catch_up_at is None:
            self._catch_up_at = time

    def due(
        self, topics: Set[str], is_observed: Callable[[State], bool], subscribers: int, now: float
    ) -> list[State]:
        """The observed states that have changed, less those still inside their window."""
        for state in [s for s in self._resources if isinstance(s, State) and s.follows(topics)]:
            if state.is_put_off(topics) and state not in self._changed:
                self._quiet_until[state] = now + max(state.delay, _window(state, subscribers))
            self._changed.add(state)
        for state in [state for state, at in self._poll_at.items() if at <= now]:
            del self._poll_at[state]
            self._changed.add(state)
        if self._catch_up_at is not None and self._catch_up_at <= now:
            self._catch_up_at = None
            self._changed |= self.skipped
            self.skipped.clear()
        self._changed = set(filter(is_observed, self._changed))
        return [s for s in self._changed if self._quiet_until.get(s, 0) <= now or s.goes_along(topics)]

    def note_pushed(self, states: Collection[State], subscribers: int, now: float) -> None:
        """Start their windows."""
        self._changed.difference_update(states)
        for state in states:
            if state.coalesced:
                self._quiet_until[state] = now + _window(state, subscribers)

    def note_values(self, states: Mapping[State, tuple[int, Any]], now: float) -> None:
        """Start or end their polling."""
        for state, (_, value) in states.items():
            if state.polled_while and state.polled_while(value):
                self._poll_at.setdefault(state, now + state.max_window)
            else:
                self._poll_at.pop(state, None)

    def times(self) -> list[float]:
        """When more may be due, without any news."""
        times = [*(self._quiet_until[state] for state in self._changed), *self._poll_at.values()]
        return [*times, self._catch_up_at] if self._catch_up_at else times
