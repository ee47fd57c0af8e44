"""What the commands share: options made from the settings, and a way to reach the data."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import Field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from consistency import DatabaseAddress, describe_database
from realtime.config import Config
from realtime.runtime.embedded.servers import holds_data, own_servers, shared_servers
from realtime.runtime.process import explain_store_errors

if TYPE_CHECKING:
    from realtime.engine.services import Services

T = TypeVar("T")


class SettingOption(click.Option):
    """The option and the variable for a field that was declared with `config.setting`."""

    def __init__(self, setting: Field[Any]) -> None:
        self.setting = setting
        name = f"no_{setting.name}" if setting.default is True else setting.name
        details = {"envvar": f"MATINEE_{name.upper()}", "show_envvar": True, **setting.metadata["option"]}
        if isinstance(setting.default, bool):
            details |= {"is_flag": True}
        elif setting.default not in (None, "", ()):
            details |= {"default": setting.default, "show_default": True}
        super().__init__([f"--{name.replace('_', '-')}"], **details)

    def field_value(self, given: Any) -> Any:
        if given in (None, ()):
            return self.setting.default
        if self.setting.default is True:
            return not given
        parse = self.setting.metadata["parse"]
        return parse(given) if parse else given


class Command(click.Command):
    """Has an option for each of `settings`. Its function takes them as a `Config`, the first argument."""

    settings = tuple(
        each for each in fields(Config) if each.name in {"data_dir", "database_url", "redis_url"}
    )

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._options = [SettingOption(each) for each in self.settings]
        self.params += self._options

    def invoke(self, ctx: click.Context) -> None:
        assert self.callback is not None
        given = dict(ctx.params)
        values = {each.setting.name: each.field_value(given.pop(each.name)) for each in self._options}
        with explain_store_errors():
            ctx.invoke(self.callback, Config(**values), **given)


def require_data(config: Config) -> None:
    """For commands that must not create an empty database where they were pointed by mistake."""
    if not config.database_url and not holds_data(config.data_dir):
        raise click.ClickException(
            f"There is no Matinee data in {config.data_dir}: "
            "give the --data-dir, or the URLs, that serve has."
        )


def _own_upload_dir(config: Config) -> Path:
    """One for each database. In a shared one, removing an item in a copy would delete the original's film."""
    given = DatabaseAddress(config.database_url).libpq_options()
    address = given.get("host"), given.get("port"), given.get("dbname") or given.get("user")
    return config.data_dir / f"uploads-{hashlib.sha256(repr(address).encode()).hexdigest()[:8]}"


@contextmanager
def open_stores(config: Config, *, exclusive: bool = False, connections: int = 0) -> Iterator[Config]:
    """Yields the settings with URLs that work until the block ends: those given, or the embedded servers'.

    Embedded servers that another process runs are shared, unless `exclusive` makes that an error.
    """
    if config.database_url:
        yield replace(config, upload_dir=config.upload_dir or _own_upload_dir(config))
        return
    folder = config.data_dir
    with own_servers(folder, connections=connections) if exclusive else shared_servers(folder) as urls:
        yield replace(config, database_url=urls.database_url, redis_url=urls.redis_url)


def run_in_cluster(config: Config, work: Callable[["Services"], Awaitable[T]], *, if_empty: str = "") -> T:
    """Do the work as a node that serves nobody, so that running nodes see its changes at once.

    A database without Matinee's tables gets them, unless `if_empty` gives advice to refuse it with.
    """
    from realtime.app import open_services

    async def run(config: Config) -> T:
        if if_empty and not (await describe_database(config.database_url)).migrations:
            raise click.ClickException(f"This database holds no Matinee data: {if_empty}.")
        async with open_services(config) as services:
            return await work(services)

    with open_stores(config) as opened:
        return asyncio.run(run(replace(opened, database_wait=0)))
