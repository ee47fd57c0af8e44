"""A server process that is restarted if it dies, and cannot outlive the process that started it.

Beside each server runs a tiny shell, the watcher, which reads from a pipe that only the parent holds open.
However the parent ends, `kill -9` included, the kernel closes the pipe, and the watcher asks the server to
stop. The server writes its own id into that pipe before it starts, so at no moment does it run unwatched.

Both are in sessions of their own. Ctrl-C therefore reaches only the parent, which can finish its work first.
"""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import structlog

from realtime.files import path_exists
from realtime.runtime.embedded.programs import Program
from realtime.runtime.embedded.system import Account, EmbeddedError

_WATCH = 'read -r server || exit; read -r _; kill -s "$0" "$server"; kill -s CONT "$server"'
_ANNOUNCE_AND_RUN = 'echo $$; exec "$@" >&2'
_MAX_STOP_SECONDS = 60
_MAX_LOG_BYTES = 10_000_000
log = structlog.get_logger(__name__)

_CHECK_SECONDS = 0.25
_MAX_PAUSE_SECONDS = 10


class ServerProcess:
    def __init__(
        self,
        program: Program,
        arguments: Sequence[str],
        *,
        folder: Path,
        log: Path,
        stop_signal: signal.Signals,
        account: Account | None = None,
        keep_open: Sequence[int] = (),
    ) -> None:
        self._name = program.path.name
        self._log = log
        self._stop_signal = stop_signal
        if path_exists(log) and log.stat().st_size > _MAX_LOG_BYTES:
            log.replace(log.with_suffix(".old.log"))
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, stop_signal.name.removeprefix("SIG")],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            with open(log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as output:
                self._log_start = output.tell()
                self._server = subprocess.Popen(
                    ["/bin/sh", "-c", _ANNOUNCE_AND_RUN, self._name, program.path, *arguments],
                    cwd=folder,
                    env=program.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=self._watcher.stdin,
                    stderr=output,
                    pass_fds=keep_open,
                    start_new_session=True,
                    **(account.process_options() if account else {}),
                )
        except BaseException:
            self._watcher.communicate()
            raise

    @property
    def pid(self) -> int:
        return self._server.pid

    def is_running(self) -> bool:
        if self._server.poll() is None:
            return True
        self._kill_watcher()
        return False

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        """There is no deadline, since recovery after a crash takes as long as it takes."""
        try:
            while not is_ready():
                if not self.is_running():
                    raise EmbeddedError(
                        f"The embedded {self._name} did not start ({self._last_error()}): see {self._log}."
                    )
                time.sleep(0.02)
        except BaseException:
            self.stop()
            raise

    def send_signal(self, number: signal.Signals) -> None:
        self._server.send_signal(number)

    def stop(self, number: signal.Signals | None = None) -> None:
        self.send_signal(number or self._stop_signal)
        self.send_signal(signal.SIGCONT)
        try:
            self._server.wait(_MAX_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._server.kill()
            self._server.wait()
        self._kill_watcher()

    def _kill_watcher(self) -> None:
        # Kill it before its pipe closes, or it would signal a process id that may have been reused.
        if self._watcher.returncode is None:
            self._watcher.kill()
            self._watcher.communicate()

    def _last_error(self) -> str:
        lines = self._log.read_bytes()[self._log_start :].decode(errors="replace").strip().splitlines()
        fatal = [line for line in lines if "FATAL:" in line or "PANIC:" in line]
        return " ".join((fatal or lines or ["no output"])[-1].split())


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
                pause = min(pause * 2, _MAX_PAUSE_SECONDS)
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
