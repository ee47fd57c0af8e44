"""A data folder, and the PostgreSQL and Redis that run in it, on Unix sockets only.

`matinee.lock` is held by the process that owns the servers. `servers.lock` is inherited by the servers
themselves, so it stays held while they finish shutting down after their owner was killed.
"""

import os
import signal
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from realtime.files import is_link, open_descriptor, path_exists, try_lock
from realtime.runtime.embedded.postgres import DATABASE, USER, Cluster
from realtime.runtime.embedded.process import ServerProcess, supervised
from realtime.runtime.embedded.programs import Program, find_redis
from realtime.runtime.embedded.system import Account, EmbeddedError, FolderInUse

_POSTGRES_PORT = 5432  # Only a part of the socket's name.
_POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "port": _POSTGRES_PORT,
    # What Matinee has acknowledged must survive a power cut, whatever the configuration file says.
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    "log_checkpoints": "off",
    "jit": "off",
}
_SPARE_CONNECTIONS = 80
_REDIS_SOCKET = "redis.sock"
_REDIS_SETTINGS = {
    "port": "0",
    "unixsocket": _REDIS_SOCKET,
    # Everything in Redis can be rebuilt from PostgreSQL, so it saves nothing and may evict anything.
    "save": "",
    "appendonly": "no",
    "maxmemory": "256mb",
    "maxmemory-policy": "allkeys-lru",
    # Redis otherwise refuses to start on some Arm kernels, over a fault that only affects saving.
    "ignore-warnings": "ARM64-COW-BUG",
}
# A socket's whole path is limited to 103 bytes on macOS and 107 on Linux.
_MAX_SOCKET_FOLDER_BYTES = 103 - len("/.s.PGSQL.5432")
_MAX_HANDOVER_SECONDS = 60


@dataclass(frozen=True)
class Addresses:
    database_url: str
    redis_url: str


def holds_data(path: Path) -> bool:
    """True too for a folder that this user may not enter, so that using it gives the real reason."""
    try:
        return path_exists(DataFolder(path).cluster)
    except OSError:
        return True


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.cluster = self.path / "postgres"
        self.postgres_log = self.path / "postgres.log"
        self.redis_log = self.path / "redis.log"
        # The socket folder, or a link to it.
        self.sockets = self.path / "sockets"

    @contextmanager
    def owned(self) -> Iterator[int]:
        """Lock the folder, and wait for earlier servers to end. Yields the lock that servers must inherit."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (
            open_descriptor(self.path / "matinee.lock", os.O_RDWR | os.O_CREAT) as owner,
            open_descriptor(self.path / "servers.lock", os.O_RDWR | os.O_CREAT) as servers,
        ):
            if not try_lock(owner):
                raise FolderInUse(
                    f"Another Matinee is using the data folder {self.path}: "
                    "stop it, or choose another --data-dir."
                )
            deadline = time.monotonic() + _MAX_HANDOVER_SECONDS
            while not try_lock(servers):
                if time.monotonic() > deadline:
                    raise EmbeddedError(
                        f"The PostgreSQL or Redis of an earlier run is still using {self.path}: "
                        "stop it, or choose another --data-dir."
                    )
                time.sleep(0.05)
            yield servers

    @contextmanager
    def socket_folder(self, account: Account) -> Iterator[Path]:
        """An empty folder that only `account` may enter. Nothing else guards the servers' sockets."""
        if is_link(self.sockets):
            # Leave the target's files: in a copied data folder, they are the original's live sockets.
            with suppress(OSError):
                self.sockets.resolve().rmdir()
            self.sockets.unlink()
        _remove_sockets(self.sockets)
        folder = self.sockets.resolve()
        if not _suits_sockets(folder):
            folder = Path(tempfile.mkdtemp(prefix="matinee-", dir="/tmp")).resolve()
            self.sockets.symlink_to(folder)
        try:
            account.own_folder(folder)
            yield folder
        finally:
            _remove_sockets(folder)
            if is_link(self.sockets):
                self.sockets.unlink()


@contextmanager
def own_servers(data_dir: Path, *, connections: int = 0) -> Iterator[Addresses]:
    """Run the folder's servers until the block ends. Raises `FolderInUse` if another process runs them.

    PostgreSQL allows `connections` for the nodes, and some more for commands that run beside them.
    """
    settings = _POSTGRES_SETTINGS | {"max_connections": connections + _SPARE_CONNECTIONS}
    folder = DataFolder(data_dir)
    with ExitStack() as stack:
        with _explain_folder_errors(folder):
            lock = stack.enter_context(folder.owned())
            cluster = Cluster(folder.cluster, keep_open=[lock])
            redis = find_redis()
            cluster.create_if_missing()
            cluster.remove_stale_pid_file()
            sockets = stack.enter_context(folder.socket_folder(cluster.account))
            start_postgres = partial(cluster.start, settings, log=folder.postgres_log, sockets=sockets)
            start_redis = partial(_start_redis, redis, sockets, folder.redis_log, cluster.account, lock)
            stack.enter_context(supervised("PostgreSQL", start_postgres))
            stack.enter_context(supervised("Redis", start_redis))
        yield _addresses(sockets)


@contextmanager
def shared_servers(data_dir: Path) -> Iterator[Addresses]:
    """Use the servers that another process runs for this folder, or else run them until the block ends."""
    folder = DataFolder(data_dir)
    with ExitStack() as stack:
        while True:
            try:
                addresses = stack.enter_context(own_servers(data_dir))
                break
            except FolderInUse:
                # Redis starts last and stops first, so while it answers, both are up.
                if _accepts_connections((sockets := folder.sockets.resolve()) / _REDIS_SOCKET):
                    addresses = _addresses(sockets)
                    break
            time.sleep(0.1)
        yield addresses


def _addresses(sockets: Path) -> Addresses:
    return Addresses(
        database_url=f"postgresql://{USER}@/{DATABASE}?host={quote(str(sockets))}&port={_POSTGRES_PORT}",
        redis_url=f"unix://{quote(str(sockets / _REDIS_SOCKET))}",
    )


def _start_redis(program: Program, sockets: Path, log: Path, account: Account, lock: int) -> ServerProcess:
    server = ServerProcess(
        program,
        [word for name, value in _REDIS_SETTINGS.items() for word in (f"--{name}", value)],
        folder=sockets,
        log=log,
        stop_signal=signal.SIGTERM,
        account=account,
        keep_open=[lock],
    )
    server.wait_until(partial(_accepts_connections, sockets / _REDIS_SOCKET))
    return server


def _accepts_connections(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(str(path))
        except OSError:
            return False
    return True


@contextmanager
def _explain_folder_errors(folder: DataFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise EmbeddedError(
            f"Cannot use {error.filename or folder.path} for Matinee's data ({cause}): "
            "fix that, choose another --data-dir, or give a --database-url."
        ) from error


def _remove_sockets(folder: Path) -> None:
    # Only what the servers make is removed: the data folder may be one that holds other things too.
    for pattern in (".s.PGSQL.*", "redis.sock", "dump.rdb"):
        for leftover in folder.glob(pattern):
            leftover.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _suits_sockets(folder: Path) -> bool:
    # PostgreSQL and its clients read a list of folders, with commas between them and quotes around them.
    name = str(folder)
    return (
        len(name) <= _MAX_SOCKET_FOLDER_BYTES
        and name.isascii()
        and name.isprintable()
        and not {*name} & {*',"'}
    )
