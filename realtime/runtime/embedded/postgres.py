"""Creates and starts a PostgreSQL cluster."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from realtime.files import open_descriptor, path_exists
from realtime.runtime.embedded.process import ServerProcess
from realtime.runtime.embedded.programs import Program, find_postgres
from realtime.runtime.embedded.system import Account, EmbeddedError

USER = "matinee"
DATABASE = "matinee"
_CLUSTER_NAME_SETTING = "cluster_name=matinee-embedded"


class Cluster:
    """The cluster in `folder`. Every program run on it holds the descriptors `keep_open` until it ends."""

    def __init__(self, folder: Path, keep_open: Sequence[int] = ()) -> None:
        self.folder = folder
        self.account = Account.for_servers(folder)
        self.program = find_postgres(self._major_version())
        self._keep_open = keep_open

    def create_if_missing(self, *, durable: bool = True) -> None:
        """Built aside and renamed, so that an interrupted first run leaves no half-made cluster."""
        if self._major_version() is not None:
            self.account.own_folder(self.folder)
            return
        draft = self.folder.with_name(f"{self.folder.name}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        self.account.own_folder(draft)
        # The C locale exists everywhere, and no system upgrade can change its order under an index.
        options = [f"--username={USER}", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        self._run(self.program.sibling("initdb"), draft, *options, *([] if durable else ["--no-sync"]))
        single = ["--single", "-c", "exit_on_error=on", *([] if durable else ["-F"])]
        self._run(self.program, draft, *single, "postgres", script=f"CREATE DATABASE {DATABASE}\n")
        draft.rename(self.folder)
        with open_descriptor(self.folder.parent, os.O_DIRECTORY) as parent:
            os.fsync(parent)

    def start(
        self, settings: Mapping[str, object], *, log: Path, sockets: Path | None = None
    ) -> ServerProcess:
        """Returns once the server accepts connections."""
        with ExitStack() as stack:
            data, descriptors = stack.enter_context(self._reachable(self.folder))
            socket_folder = ""
            if sockets is not None:
                socket_folder, more = stack.enter_context(self._reachable(sockets))
                descriptors += more
            arguments = ["-D", data, "-k", socket_folder, f"--{_CLUSTER_NAME_SETTING}"]
            server = ServerProcess(
                self.program,
                [*arguments, *(f"--{name}={value}" for name, value in settings.items())],
                folder=Path("/"),
                log=log,
                stop_signal=signal.SIGINT,  # A fast shutdown: disconnect clients, then write a checkpoint.
                account=self.account,
                keep_open=[*self._keep_open, *descriptors],
            )
        server.wait_until(lambda: self._is_ready(server.pid))
        return server

    def remove_stale_pid_file(self) -> None:
        """Call this only when no embedded server is running on the folder.

        After a power cut, the id in the old lock file may be another process's, and PostgreSQL would refuse
        to start. The lock file of a server that someone started by hand is left alone.
        """
        last_start = self.folder / "postmaster.opts"
        if path_exists(last_start) and _CLUSTER_NAME_SETTING.encode() in last_start.read_bytes():
            (self.folder / "postmaster.pid").unlink(missing_ok=True)

    def _major_version(self) -> int | None:
        if not path_exists(self.folder) or not any(self.folder.iterdir()):
            return None
        try:
            return int((self.folder / "PG_VERSION").read_text())
        except (FileNotFoundError, ValueError):
            raise EmbeddedError(
                f"{self.folder} is not a PostgreSQL data folder: move it away, or choose another --data-dir."
            ) from None

    def _is_ready(self, pid: int) -> bool:
        try:
            lines = (self.folder / "postmaster.pid").read_bytes().splitlines()
        except FileNotFoundError:
            return False
        return len(lines) >= 8 and int(lines[0]) == pid and lines[7].strip() == b"ready"

    def _run(self, program: Program, folder: Path, *arguments: str, script: str = "") -> None:
        with self._reachable(folder) as (data, descriptors):
            result = subprocess.run(
                [program.path, *arguments],
                input=script,
                cwd="/",
                env={**program.environment, "PGDATA": data},
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
                pass_fds=[*self._keep_open, *descriptors],
                **self.account.process_options(),
            )
        if result.returncode != 0:
            raise EmbeddedError(
                f"Could not create a database in {folder.parent} ({' '.join(result.stderr.split())}): "
                "fix that, or choose another --data-dir."
            )

    @contextmanager
    def _reachable(self, folder: Path) -> Iterator[tuple[str, list[int]]]:
        """A path by which the account can reach `folder`, and the descriptors that it must inherit for that.

        Root's folders often lie beneath one that only root may enter. On Linux an inherited descriptor leads
        straight to the folder, so no parent has to be opened up.
        """
        if self.account.is_current or not path_exists(Path("/proc/self/fd")):
            yield str(folder), []
            return
        with open_descriptor(folder, os.O_DIRECTORY) as descriptor:
            yield f"/proc/self/fd/{descriptor}", [descriptor]
