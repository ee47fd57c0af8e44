"""`matinee backup`, `restore` and `start-afresh`."""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from realtime.cli.stores import Stores, store_options

# The commands import the server late, so that help and mistakes are answered without loading it.

_SCHEMA = "--schema=public"


def _nothing_there() -> click.ClickException:
    return click.ClickException(
        "This database holds no Matinee data: give the --database-url that serve has."
    )


@contextmanager
def _new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """It has mode 600 from the start, and gets its name only once it is whole and on disk."""
    try:
        if path.exists():
            raise click.ClickException(f"{path} already exists: choose another name, or remove it first.")
        with tempfile.TemporaryDirectory(prefix=".matinee-partial-", dir=path.parent) as scratch:
            draft = Path(scratch, "backup")
            draft.touch(0o600)
            with draft.open("wb") as file:
                yield file
                os.fsync(file)
            draft.rename(path)
    except OSError as error:
        raise click.ClickException(
            f"Cannot write {path} ({error.strerror}): choose another place."
        ) from error


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    if sys.stdout.isatty():
        raise click.ClickException("A backup is not text: name a file, or redirect the output.")
    yield sys.stdout.buffer


@click.command()
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@store_options
def backup(stores: Stores, file: str) -> None:
    """Save everything to FILE, while the server runs or not.

    FILE must not exist yet; - is standard output. It holds password hashes, invites and every message, so
    keep it private.
    """
    from realtime.cli.postgres_tools import PostgresTools, ToolFailed

    stores.require_data()
    with (
        _standard_output() if file == "-" else _new_private_file(Path(file)) as output,
        stores.urls() as (database_url, _),
    ):
        tools = PostgresTools(database_url)
        if not tools.database.migrations:
            raise _nothing_there()
        try:
            options = ("--format=custom", _SCHEMA, "--no-unlogged-table-data")
            tools.run("pg_dump", *tools.connection, *options, stdout=output)
        except ToolFailed as error:
            raise click.ClickException(f"No backup was made: {error}") from error
    if file != "-":
        click.echo(f"Saved a backup to {file}.")


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="Discard the data that is there now.")
@store_options
def restore(stores: Stores, file: IO[bytes], replace: bool) -> None:
    """Load the backup in FILE. Stop every node first.

    It takes effect whole or not at all, and starts a new epoch and stream. - is standard input.
    """
    from consistency import around_restore
    from realtime.catalog import MIGRATIONS
    from realtime.cli.postgres_tools import PostgresTools, ToolFailed

    before, after = around_restore([MIGRATIONS], replace=replace)
    with stores.urls(exclusive=True) as (database_url, _), tempfile.TemporaryFile(buffering=0) as script:
        tools = PostgresTools(database_url)
        # Through a file, not a pipe: psql would take a damaged backup's early end for the end, and commit.
        try:
            options = ("--file=-", _SCHEMA, "--no-owner", "--no-privileges")
            tools.run("pg_restore", *options, stdin=file, stdout=script)
        except ToolFailed as error:
            raise click.ClickException(
                f"Cannot read {file.name} as a whole backup ({error}). Nothing was changed."
            ) from error
        script.seek(0)
        try:
            options = ("--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=on")
            steps = (f"--command={before}", "--file=-", f"--command={after}")
            tools.run("psql", *tools.connection, *options, *steps, stdin=script)
        except ToolFailed as error:
            raise click.ClickException(_explain_failed_restore(str(error))) from error
    click.echo(f"Restored {file.name}. Start the server again.")


def _explain_failed_restore(output: str) -> str:
    # Only the first line of an error: the rest may quote a row, with its secrets.
    if error := re.search(r"ERROR: +(.*)", output):
        advice = " Back it up, then add --replace." if re.search(r"(?m): +replace$", output) else ""
        return f"{error[1].rstrip('.')}.{advice} Nothing was changed."
    cause = output.splitlines()[-1]
    return f"The restore broke off ({cause}). It took effect whole or not at all: run it again."


@click.command()
@store_options
def start_afresh(stores: Stores) -> None:
    """Start a new epoch and stream, after a restore by other means.

    Run it whenever PostgreSQL may have lost commits, so that no cache or cursor from the lost future is
    believed. It deletes nothing, and nodes may be running.
    """
    from consistency import ConfigurationError, Unavailable, describe_database
    from realtime.catalog import open_services
    from realtime.core.config import Config

    async def run(config: Config) -> None:
        if not (await describe_database(config.database_url)).migrations:
            raise _nothing_there()
        async with open_services(config) as services:
            await services.coordinator.start_afresh()

    stores.require_data()
    with stores.urls() as (database_url, redis_url):
        try:
            asyncio.run(run(Config(database_url, redis_url, database_wait=0)))
        except (ConfigurationError, Unavailable) as error:
            raise click.ClickException(str(error)) from error
    click.echo("A new epoch and stream have begun.")
