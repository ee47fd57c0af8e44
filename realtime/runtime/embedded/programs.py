"""Finds the embedded programs: on the system, else among earlier downloads, else by downloading them."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from realtime.runtime.embedded.downloads import (
    Source,
    cache_folder,
    conda_source,
    debian_source,
    find_or_fetch,
    library_folders,
)
from realtime.runtime.embedded.system import Account

MIN_POSTGRES = 15
MIN_REDIS = 7
MIN_COTURN = (4, 6)

# Packagers who allow several versions side by side keep them off the PATH.
_POSTGRES_HOMES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/libexec/postgresql*",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)
_REDIS_NAMES = ("redis-server", "valkey-server")


@dataclass(frozen=True)
class Program:
    path: Path
    libraries: list[Path] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    def sibling(self, name: str) -> "Program":
        """Another program of the same installation, such as `initdb` or `pg_dump`."""
        return Program(self.path.with_name(name), self.libraries)

    @property
    def environment(self) -> dict[str, str]:
        """All that the program inherits: the user's locale and PG* variables must not steer it."""
        environment = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC", **self.variables}
        libraries = [*map(str, self.libraries), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        if libraries:
            environment["LD_LIBRARY_PATH"] = os.pathsep.join(libraries)
        return environment

    def version_text(self) -> bytes:
        """Empty if the servers' account cannot run the program, as when it lies in root's home."""
        try:
            output: bytes = subprocess.run(
                [self.path, "--version"],
                env=self.environment,
                cwd="/",
                capture_output=True,
                check=True,
                **Account.for_servers().process_options(),
            ).stdout
        except (OSError, subprocess.CalledProcessError):
            return b""
        return output

    def major_version(self) -> int:
        match = re.search(rb"(?:\(PostgreSQL\) |v=)(\d+)", self.version_text())
        return int(match[1]) if match else 0


def find_postgres(major: int | None = None) -> Program:
    """The `postgres` program of the version that a data folder needs, or of any that is recent enough."""

    def find() -> Program | None:
        for program in _postgres_candidates("postgres"):
            if os.access(program.sibling("initdb").path, os.X_OK):
                version = program.major_version()
                if version == major if major else version >= MIN_POSTGRES:
                    return program
        return None

    package = f"postgresql-{major}" if major else "postgresql"
    spec = f"postgresql {major}.*" if major else f"postgresql >={MIN_POSTGRES}"
    title = f"PostgreSQL {major}" if major else f"PostgreSQL {MIN_POSTGRES} or newer"
    return find_or_fetch(title, package, find, _sources(spec, package))


def find_pg_dump(major: int) -> Program:
    """The oldest that can read a server of this version, since a newer one may write what it cannot load."""

    def find() -> Program | None:
        versions = [(program.major_version(), program) for program in _postgres_candidates("pg_dump")]
        able = [(version, program) for version, program in versions if version >= major]
        return min(able, key=lambda pair: pair[0])[1] if able else None

    package = f"postgresql-client-{major}"
    return find_or_fetch(f"pg_dump {major}", package, find, _sources(f"postgresql {major}.*", package))


def find_redis() -> Program:
    def find() -> Program | None:
        return next((each for each in _redis_candidates() if each.major_version() >= MIN_REDIS), None)

    sources = _sources(f"redis-server >={MIN_REDIS}", "redis-server")
    return find_or_fetch(f"Redis {MIN_REDIS} or newer", "redis", find, sources)


def find_coturn() -> Program:
    def find() -> Program | None:
        downloaded = _downloaded("coturn", "bin/turnserver", "usr/bin/turnserver")
        return next(filter(_is_recent_coturn, [*_installed("turnserver"), *downloaded]), None)

    version = ".".join(map(str, MIN_COTURN))
    sources = _sources(f"coturn >={version}", "coturn")
    return find_or_fetch(f"coturn {version} or newer", "coturn", find, sources)


def _is_recent_coturn(program: Program) -> bool:
    """It is read, never run: one that ignored `--version` would start as a relay that is open to anyone."""
    try:
        match = re.search(rb"Coturn-(\d+)\.(\d+)\.", program.path.read_bytes())
    except OSError:
        return False
    return match is not None and (int(match[1]), int(match[2])) >= MIN_COTURN


def find_caddy() -> Program:
    def find() -> Program | None:
        downloaded = _downloaded("caddy", "bin/caddy", "usr/bin/caddy")
        return next(filter(_is_recent_caddy, [*_installed("caddy"), *downloaded]), None)

    return find_or_fetch("Caddy 2.6 or newer", "caddy", find, _sources("caddy >=2.6", "caddy"))


def _is_recent_caddy(program: Program) -> bool:
    """Some packagers' builds do not know their version, so this asks for a command that came with 2.6."""
    try:
        run = subprocess.run(
            [program.path, "help", "manpage"], env=program.environment, capture_output=True, check=False
        )
    except OSError:
        return False
    return run.returncode == 0 and b"caddy manpage" in run.stdout


def _sources(conda_spec: str, debian_package: str) -> list[Source]:
    return [conda_source(conda_spec), debian_source(debian_package)]


def _postgres_candidates(name: str) -> Iterator[Program]:
    # On Debian the clients on the PATH are links to one script, which chooses among the homes below.
    if (found := shutil.which(name)) and (path := Path(found).resolve()).name == name:
        yield Program(path)
    for pattern in _POSTGRES_HOMES:
        yield from map(Program, sorted(Path("/").glob(f"{pattern}/{name}"), reverse=True))
    yield from _downloaded("postgresql*", f"bin/{name}", f"usr/lib/postgresql/*/bin/{name}")


def _redis_candidates() -> Iterator[Program]:
    yield from _installed(*_REDIS_NAMES)
    yield from _downloaded("redis", "bin/redis-server", "usr/bin/redis-server")


def _installed(*names: str) -> list[Program]:
    # Never resolved: on Debian, redis-server is a link to a program that acts by the name it was called by.
    return [Program(Path(found).absolute()) for name in names if (found := shutil.which(name))]


def _downloaded(name: str, *patterns: str) -> Iterator[Program]:
    for root in sorted(cache_folder().glob(name)):
        for pattern in patterns:
            yield from (Program(path, library_folders(root)) for path in root.glob(pattern))
