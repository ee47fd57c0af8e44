"""The options that say where Matinee's data is, for every subcommand that needs it."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from realtime.cli.options import option
from realtime.cli.urls import check_database_url, check_redis_url
from realtime.embedded import EmbeddedError, default_data_folder, holds_data, own_servers, shared_servers


@dataclass(frozen=True)
class Stores:
    data_dir: Path
    database_url: str | None
    redis_url: str | None

    def __post_init__(self) -> None:
        if self.database_url is not None:
            check_database_url(self.database_url)
        if self.redis_url is not None:
            check_redis_url(self.redis_url)
            if self.database_url is None:
                raise click.ClickException(
                    "--redis-url needs --database-url too: give both, or neither to use the embedded servers."
                )

    def require_data(self) -> None:
        """For commands that must not create an empty database where they were pointed by mistake."""
        if self.database_url is None and not holds_data(self.data_dir):
            raise click.ClickException(
                f"There is no Matinee data in {self.data_dir}: "
                "give the --data-dir, or the URLs, that serve has."
            )

    @contextmanager
    def urls(self, *, exclusive: bool = False, connections: int = 0) -> Iterator[tuple[str, str | None]]:
        """The database and Redis URLs, good until the block ends.

        Embedded servers that another process runs are shared, unless `exclusive` makes that an error.
        """
        if self.database_url is not None:
            yield self.database_url, self.redis_url
            return
        servers = (
            own_servers(self.data_dir, connections=connections)
            if exclusive
            else shared_servers(self.data_dir)
        )
        try:
            with servers as addresses:
                yield addresses.database_url, addresses.redis_url
        except EmbeddedError as error:
            raise click.ClickException(str(error)) from error


def store_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the three options to a command, which receives them as one argument, `stores`."""

    @option(
        "--data-dir",
        type=click.Path(path_type=Path, readable=False),
        default=default_data_folder(),
        metavar="FOLDER",
        help="Where the embedded servers keep their files.",
    )
    @option("--database-url", metavar="URL", help="Use this PostgreSQL instead of the embedded servers.")
    @option("--redis-url", metavar="URL", help="Use this Redis. Nodes that share both URLs form one cluster.")
    @functools.wraps(command)
    def with_stores(data_dir: Path, database_url: str | None, redis_url: str | None, **others: Any) -> None:
        command(stores=Stores(data_dir, database_url, redis_url), **others)

    return with_stores
