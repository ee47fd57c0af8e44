"""The cluster's PostgreSQL servers, whose files are on a disk that can be filled, and copies of them."""

import shutil
import subprocess

from realtime.runtime.embedded.postgres import Cluster
from tests.support.nodes import sql
from tests.support.servers import PostgresServer

MAX_CONNECTIONS = 100
_SETTINGS = {
    "fsync": "on",
    "synchronous_commit": "on",
    "max_connections": MAX_CONNECTIONS,
    # With no spare WAL files, a full disk stops the WAL as well as the tables.
    "wal_recycle": "off",
    "max_wal_size": "128MB",
    "wal_retrieve_retry_interval": "100ms",
}


class Postgres(PostgresServer):
    def __init__(self, disk):
        super().__init__(**_SETTINGS)
        self._disk = disk
        self._cluster = Cluster(disk.path / self.directory.name)

    def __exit__(self, *_):
        super().__exit__()
        shutil.rmtree(self._cluster.folder, ignore_errors=True)

    def start_copy(self, *, follows=None):
        """A running server made from a base backup. As a standby, it `follows` the primary at that port."""
        copy = Postgres(self._disk)
        folder, program = copy._cluster.folder, self._cluster.program.sibling("pg_basebackup")
        command = [program.path, "-d", self.url(), "-D", folder, "--checkpoint=fast", "--no-manifest"]
        try:
            subprocess.run(command, env=program.environment, check=True, timeout=120)
            if follows:
                (folder / "standby.signal").touch()
                copy._settings["primary_conninfo"] = self.url().replace(f":{self.port}/", f":{follows}/")
            return copy.start()
        except BaseException:
            copy.__exit__()
            raise

    async def run(self, statement):
        return await sql(self.url(), statement)
