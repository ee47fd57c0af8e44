"""Runs pg_dump, pg_restore and psql against the database that a URL names."""

import asyncio
import os
import re
import subprocess
from typing import IO
from urllib.parse import unquote, urlsplit

import click

from consistency import ConfigurationError, describe_database
from realtime.embedded import EmbeddedError, find_pg_dump


class ToolFailed(Exception):
    """Holds what the program said."""


def without_password(url: str) -> tuple[str, str | None]:
    """The URL, and apart from it the password, which must not show in the list of processes."""
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    user, _, password = credentials.partition(":")
    query = []
    for pair in filter(None, parts.query.split("&")):
        if pair.startswith("password="):
            password = password or pair.removeprefix("password=")
        else:
            query.append(pair)
    return f"{parts.scheme}://{user}{at}{hosts}{parts.path}?{'&'.join(query)}", unquote(password) or None


class PostgresTools:
    def __init__(self, url: str) -> None:
        try:
            self.database = asyncio.run(describe_database(url))
            self._pg_dump = find_pg_dump(self.database.major_version)
        except (ConfigurationError, EmbeddedError) as error:
            raise click.ClickException(str(error)) from error
        url, password = without_password(url)
        self.connection = ("--no-password", f"--dbname={url}")
        # What `serve` would use to connect: PG* variables, and files such as ~/.pgpass.
        inherited = {name: value for name, value in os.environ.items() if re.match("PG|HOME$", name)}
        self._environment = (
            inherited | self._pg_dump.environment | ({"PGPASSWORD": password} if password else {})
        )

    def run(
        self, name: str, *arguments: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
    ) -> None:
        result = subprocess.run(
            [self._pg_dump.sibling(name).path, *arguments],
            env=self._environment,
            stdin=stdin or subprocess.DEVNULL,
            stdout=stdout or subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        if result.returncode != 0:
            raise ToolFailed(result.stderr.decode(errors="replace").strip() or f"{name} was stopped")
