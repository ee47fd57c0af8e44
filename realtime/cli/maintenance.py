"""`matinee doctor`, `repair-fences` and `start-afresh`. All three are safe while nodes run."""

import asyncio
import platform
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import fields
from importlib.metadata import version

import click
from asyncpg import PostgresError

from consistency import ConfigurationError, Finding, connect, describe_database, diagnose
from realtime.cli.commands import Command, open_stores, require_data, run_in_cluster
from realtime.cli.relay_check import diagnose_relay
from realtime.config import Config
from realtime.runtime.host import connections_per_node, raise_descriptor_limit

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
_MIN_DESCRIPTORS = 10_000


class _WithServeSettings(Command):
    settings = (
        *Command.settings,
        *(
            each
            for each in fields(Config)
            if each.name in ("media", "database_quota", "public_url", "domain")
        ),
        *(each for each in fields(Config) if each.name.startswith(("turn_", "sso_"))),
    )


@click.command(cls=_WithServeSettings)
def doctor(config: Config) -> None:
    """Check the set-up, and say what to change.

    Give it the --data-dir, or the URLs, and those of these options that `serve` has. It is safe
    on a running cluster. The exit status is 1 if it finds a problem.
    """
    require_data(config)
    with open_stores(config) as opened:
        healthy = asyncio.run(_report(opened))
    click.get_current_context().exit(0 if healthy else 1)


async def _report(config: Config) -> bool:
    healthy = True
    async for finding in _findings(config):
        text = finding.text.replace("start afresh", "run `matinee start-afresh`")
        click.echo(f"{click.style(finding.level.ljust(7), fg=_COLOURS[finding.level])}  {text}")
        healthy &= finding.level != "problem"
    return healthy


async def _findings(config: Config) -> AsyncIterator[Finding]:
    from realtime.app import FEATURES, MIGRATIONS
    from realtime.engine.feature import Catalog
    from realtime.engine.storage import diagnose_storage
    from realtime.features.library.diagnosis import diagnose_library
    from realtime.features.sso.diagnosis import diagnose_sso

    yield Finding("ok", f"Matinee {version('matinee')} runs on Python {platform.python_version()}.")
    yield _judge_descriptors(raise_descriptor_limit())
    yield await asyncio.to_thread(diagnose_relay, config)
    async for finding in diagnose_sso(config):
        yield finding
    with suppress(ConfigurationError):  # `diagnose` reports the cause.
        database = await describe_database(config.database_url)
        yield _judge_connections(database.connection_limit, database.live_nodes)
    domains = Catalog(FEATURES).model.domains
    async for finding in diagnose(domains, [MIGRATIONS], config.database_url, config.redis_url):
        yield finding
    with suppress(ConfigurationError, PostgresError):  # `diagnose` has reported the cause.
        connection = await connect(config.database_url)
        try:
            async for finding in diagnose_library(connection, config.media):
                yield finding
            yield await diagnose_storage(connection, config)
        finally:
            connection.terminate()


def _judge_descriptors(limit: int) -> Finding:
    if 0 <= limit < _MIN_DESCRIPTORS:
        return Finding(
            "warning",
            f"A node started from here can open only {limit} files, and each viewer takes one: "
            "raise the hard limit, with LimitNOFILE= in systemd or --ulimit nofile= in Docker.",
        )
    return Finding("ok", f"A node started from here can open {limit} files, one for each viewer.")


def _judge_connections(limit: int, nodes: int) -> Finding:
    each = connections_per_node(Config.pool_size)
    capacity = (
        f"PostgreSQL allows {limit} connections, enough for {limit // each} nodes or workers at {each} each"
    )
    if max(nodes, 1) * each > limit:
        return Finding(
            "warning", f"{capacity}, with {nodes} running: raise max_connections, or lower --pool-size."
        )
    return Finding("ok", f"{capacity}, with {nodes} running.")


@click.command(cls=Command)
def repair_fences(config: Config) -> None:
    """Check every row's fence in Redis, and repair those that differ.

    It also catches up with changes made by other programs. It deletes nothing, and nodes may be running.
    """
    require_data(config)
    if config.database_url and not config.redis_url:  # Joining would make running nodes stop using Redis.
        raise click.ClickException("Fences are kept in Redis: give the --redis-url that serve has.")
    found = run_in_cluster(
        config, lambda services: services.coordinator.repair_fences(), if_empty="check the database URL"
    )
    click.echo(_summary(found))


def _summary(found: Counter[str] | None) -> str:
    if found is None:
        return "No fences are in use: Redis is bypassed, and every read goes to PostgreSQL."
    if found["ahead"]:
        return (
            "A fence was ahead of its row, so the database lost commits. A new epoch and stream have begun."
        )
    return (
        f"Checked {found.total()} fences: {found['equal']} matched their rows, "
        f"{found['behind']} were behind and are repaired, and {found['pending']} were pending."
    )


@click.command(cls=Command)
def start_afresh(config: Config) -> None:
    """Start a new epoch and stream, after a restore by other means.

    Run it whenever PostgreSQL may have lost commits, so that no cache or cursor from the lost future is
    believed. It deletes nothing, and nodes may be running.
    """
    require_data(config)
    advice = "give the --database-url that serve has"
    run_in_cluster(config, lambda services: services.coordinator.start_afresh(), if_empty=advice)
    click.echo("A new epoch and stream have begun.")
