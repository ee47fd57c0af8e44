"""Turns SIGINT and SIGTERM into one orderly stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


class StopSignals:
    """Until told otherwise, a signal exits with status 0, unwinding whatever has been started.

    Only the first signal counts. `make` and process managers often deliver a second, which must not cut the
    shutdown short.
    """

    def __init__(self) -> None:
        self._action: Callable[[], object] | None = _exit
        signal.signal(signal.SIGINT, self._received)
        signal.signal(signal.SIGTERM, self._received)

    @contextmanager
    def calling(self, action: Callable[[], object]) -> Iterator[None]:
        """Within the block a signal calls `action`. After it the process is stopping anyway."""
        self._action = action
        try:
            yield
        finally:
            self._action = None

    def _received(self, _number: int, _frame: FrameType | None) -> None:
        action, self._action = self._action, None
        if action is not None:
            action()


def _exit() -> None:
    raise SystemExit(0)
