"""Real PostgreSQL and Redis servers on loopback, which end with the test process however it ends."""

import os
import random
import shutil
import signal
import socket
import tempfile
import weakref
from pathlib import Path

from realtime.runtime.embedded.postgres import DATABASE, USER, Cluster
from realtime.runtime.embedded.process import ServerProcess
from realtime.runtime.embedded.programs import find_redis

_claims = []


def free_port():
    """A loopback port that stays this process's own, even while nothing listens on it.

    It lies below the range that the kernel hands to outgoing connections. Other test processes keep off it
    because this one holds the UDP port of the same number.
    """
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            _claims.append(claim.detach())
            return port


def memory_folder():
    """None unless it has ample room: a container's is often only 64 MiB."""
    folder = Path("/dev/shm")
    return folder if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > 8 * 2**30 else None


class _Server:
    def __init__(self, name, parent=None):
        self.port = free_port()
        self.directory = Path(tempfile.mkdtemp(prefix=f"matinee-test-{name}-", dir=parent))
        self.log = self.directory / "server.log"
        self._process = None
        self._remove_files = weakref.finalize(self, shutil.rmtree, self.directory, ignore_errors=True)

    @property
    def pid(self):
        return self._process.pid

    @property
    def running(self):
        return self._process is not None and self._process.is_running()

    def start(self):
        """Start, or start again on the same port and files. Returns once the server answers."""
        if not self.running:
            self._process = self._launch()
        return self

    def stop(self):
        """Shut down cleanly."""
        self._end(None)

    def _end(self, how):
        if self._process is not None:
            self._process.stop(how)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self._end(self._ABRUPTLY)
        self._remove_files()


class PostgresServer(_Server):
    """Has the databases `postgres` and `matinee`. Its folder is in `parent`. Keywords are server settings."""

    _ABRUPTLY = signal.SIGQUIT

    def __init__(self, parent=None, /, **settings):
        super().__init__("postgres", parent)
        self._cluster = Cluster(self.directory / "data")
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "max_connections": 300,
            **settings,
        }

    def url(self, database=DATABASE):
        return f"postgresql://{USER}@127.0.0.1:{self.port}/{database}"

    def crash(self):
        """End every server process at once with no checkpoint, so that the next start has to recover."""
        self._end(self._ABRUPTLY)

    def _launch(self):
        self._cluster.create_if_missing(durable=False)
        return self._cluster.start(self._settings, log=self.log)


class RedisServer(_Server):
    """Saves nothing unless told to. The arguments are redis-server's: `RedisServer("--appendonly", "yes")`.

    With "--sentinel" among them it is a Sentinel; tell it what to watch with `SENTINEL MONITOR`.
    """

    _ABRUPTLY = signal.SIGKILL

    def __init__(self, *extra_args):
        super().__init__("redis")
        self._extra_args = [str(argument) for argument in extra_args]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def kill(self):
        self._end(self._ABRUPTLY)

    def freeze(self):
        """Keep connections open and answer nothing."""
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self.pid, os.WUNTRACED)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def _launch(self):
        # A Sentinel keeps its state in its configuration file.
        configuration = self.directory / "redis.conf"
        if not configuration.exists():
            configuration.write_text("" if "--sentinel" in self._extra_args else 'save ""\n')
        process = ServerProcess(
            find_redis(),
            [str(configuration), "--bind", "127.0.0.1", "--port", str(self.port), *self._extra_args],
            folder=self.directory,
            log=self.log,
            stop_signal=signal.SIGTERM,
        )
        process.wait_until(self._answers)
        return process

    def _answers(self):
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=5) as connection:
                connection.sendall(b"PING\r\n")
                reply = connection.recv(64)
        except OSError:
            return False
        return bool(reply) and not reply.startswith(b"-LOADING")
