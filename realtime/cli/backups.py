"""`matinee backup` and `restore`."""

import asyncio
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import click
from asyncpg import InterfaceError, PostgresConnectionError, PostgresError

from consistency import ConfigurationError
from realtime.cli.backup_file import BadBackup
from realtime.cli.commands import Command, open_stores, require_data
from realtime.config import Config
from realtime.files import path_exists
from realtime.runtime.embedded.system import EmbeddedError


@contextmanager
def _new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """It has mode 600 from the start, and gets its name only once it is whole and on disk."""
    try:
        if path_exists(path):
            raise click.ClickException(f"{path} already exists: choose another name, or remove it first.")
        with tempfile.TemporaryDirectory(prefix=".matinee-partial-", dir=path.parent) as scratch:
            draft = Path(scratch, "backup")
            draft.touch(0o600)
            with draft.open("w+b") as file:
                yield file
                file.flush()
                os.fsync(file)
            draft.rename(path)
    except OSError as error:
        raise click.ClickException(
            f"Cannot write {path} ({error.strerror}): choose another place."
        ) from error


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    """Nothing is written to it until the backup is whole. If it is a file, that gets mode 600."""
    if sys.stdout.isatty():
        raise click.ClickException("A backup is not text: name a file, or redirect the output.")
    with suppress(OSError):  # Another user's file, or a disk without modes: the caller chose it.
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), 0o600)
    try:
        with tempfile.TemporaryFile() as draft:
            yield draft
            draft.seek(0)
            shutil.copyfileobj(draft, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except OSError as error:
        raise click.ClickException(f"Cannot write the backup ({error.strerror}).") from error


@click.command(cls=Command)
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
def backup(config: Config, file: str) -> None:
    """Save the database to FILE, while the server runs or not.

    FILE must not exist yet; - is standard output. It holds password hashes, invites and every message, so
    keep it private. It holds no uploaded films: to keep those, copy the upload folder too.
    """
    from realtime.cli import transfer

    require_data(config)
    destination = _standard_output() if file == "-" else _new_private_file(Path(file))
    with destination as output, open_stores(config) as opened:
        try:
            asyncio.run(transfer.save(opened.database_url, output))
        except (BadBackup, ConfigurationError, EmbeddedError, PostgresError, InterfaceError) as error:
            raise click.ClickException(f"No backup was made: {error}") from error
    if file != "-":
        click.echo(f"Saved a backup to {file}. To keep uploaded films, copy the upload folder too.")


@click.command(cls=Command)
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="Discard the data that is there now.")
def restore(config: Config, file: IO[bytes], replace: bool) -> None:
    """Load the backup in FILE. Stop every node first.

    It takes effect whole or not at all, and starts a new epoch and stream. - is standard input.
    """
    from realtime.cli import transfer

    try:
        with open_stores(config, exclusive=True) as opened, transfer.verified_copy(file) as copy:
            asyncio.run(transfer.load(opened.database_url, copy, replace=replace))
    except BadBackup as error:
        raise click.ClickException(
            f"Cannot read {file.name} as a whole backup ({error}). Nothing was changed."
        ) from error
    except (OSError, InterfaceError, PostgresConnectionError) as error:
        raise click.ClickException(
            f"The restore broke off ({error}). It took effect whole or not at all: run it again."
        ) from error
    except PostgresError as error:
        # Only the message: the details may quote a row, with its secrets.
        advice = " Back it up, then add --replace." if error.hint == "replace" else ""
        raise click.ClickException(f"{error.args[0].rstrip('.')}.{advice} Nothing was changed.") from error
    click.echo(f"Restored {file.name}. Start the server again.")
