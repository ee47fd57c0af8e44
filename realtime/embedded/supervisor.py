"""Keeps a server running."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from realtime.embedded.errors import EmbeddedError
from realtime.embedded.process import ServerProcess

log = structlog.get_logger(__name__)

_CHECK_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 10


@contextmanager
def supervised(name: str, start: Callable[[], ServerProcess]) -> Iterator[None]:
    """Start a server, start it again whenever it dies, and stop it on the way out."""
    server = start()
    stopping = threading.Event()

    def watch() -> None:
        nonlocal server
        pause = _CHECK_SECONDS
        while not stopping.wait(pause):
            if server.is_running():
                continue
            log.warning("An embedded server stopped; starting it again", server=name)
            try:
                server = start()
            except (EmbeddedError, OSError) as error:
                pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
                log.error("An embedded server did not start", server=name, reason=str(error), retry_in=pause)
            else:
                pause = _CHECK_SECONDS

    thread = threading.Thread(target=watch, name=f"supervise {name}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
        server.stop()
