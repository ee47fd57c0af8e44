"""Runs one node on an event loop until a signal stops it."""

import asyncio
import errno
import gc
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, suppress

import click
import structlog
import uvloop
from asyncpg import InterfaceError, PostgresError

from consistency import ConfigurationError, connect
from realtime.app import Node, running
from realtime.config import Config
from realtime.features.admin.first_run import new_link_secret
from realtime.network import http_url, network_hosts
from realtime.runtime.embedded.caddy import FIRST_CHECK_SECONDS, has_certificate
from realtime.runtime.embedded.caddy_settings import Site
from realtime.runtime.host import address_to_open, is_container
from realtime.runtime.process import StopSignals, explain_store_errors

log = structlog.get_logger(__name__)

Serve = Callable[[AsyncExitStack], Coroutine[None, None, None]]


def run_node(config: Config, signals: StopSignals, ready: Callable[[Node], Awaitable[None]]) -> None:
    async def serve(stack: AsyncExitStack) -> None:
        node = await stack.enter_async_context(running(config))
        _collect_garbage_rarely()
        await ready(node)  # It may wait long for a certificate.
        await asyncio.Event().wait()

    run_until_signal(serve, signals)


def _collect_garbage_rarely() -> None:
    """Sockets are many long-lived objects and little cyclic garbage, so collecting often only adds pauses."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


async def announce(config: Config, port: int) -> None:
    local = address_to_open(config.host, port)
    if config.domain:
        await _wait_for_certificate(Site.of(config), local)
    secret = await _setup_secret(config)
    where = f"{config.public_url} (listening on {local})" if config.public_url else local
    click.echo(f"Matinee is ready. Open {where}")
    others = [url for host in network_hosts(config.host) if (url := http_url(host, port)) != local]
    if others and not config.public_url:
        click.echo(f"Others on your network can open {' or '.join(others)}")
        if is_container():
            click.echo("If this container has a network of its own, they need its host's address instead.")
    if config.syncplay_port:
        click.echo(f"Desktop players connect to port {config.syncplay_port}, with a key from a room's page.")
    if config.turn_port:
        click.echo(f"The relay for voice listens on {config.turn_listens_on}, port {config.turn_port}.")
    if secret:  # After a #, so that it reaches no proxy's log.
        click.echo("It has no administrator yet. To become one, open this link, which works once:")
        click.echo(f"  {config.public_url or local}/#setup={secret}")


async def _wait_for_certificate(site: Site, local: str) -> None:
    if not await asyncio.to_thread(has_certificate, site):
        click.echo(
            f"Waiting for a certificate for {site.name}. After a failure, Matinee asks again by itself, "
            f"or at once if you restart it. Meanwhile this computer can open {local}"
        )
        while not await asyncio.to_thread(has_certificate, site):  # noqa: ASYNC110
            await asyncio.sleep(FIRST_CHECK_SECONDS)


async def _setup_secret(config: Config) -> str | None:
    """On a connection of its own, since the parent of workers has no other."""
    try:
        connection = await connect(config.database_url)
        try:
            return await new_link_secret(connection)
        finally:
            connection.terminate()
    except (ConfigurationError, OSError, PostgresError, InterfaceError) as error:
        log.warning("Could not check whether the server has an administrator", reason=str(error))
        return None


def run_until_signal(serve: Serve, signals: StopSignals) -> None:
    """A signal cancels `serve`. Its exit stack unwinds afterwards, so the clean-up is never cancelled."""
    try:
        with explain_store_errors():
            uvloop.run(_run(serve, signals))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise click.ClickException(
            "Another program took the port while Matinee was starting: stop it, or choose another --port."
        ) from error


async def _run(serve: Serve, signals: StopSignals) -> None:
    loop = asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        serving = asyncio.create_task(serve(stack))
        with (
            signals.calling(lambda: loop.call_soon_threadsafe(serving.cancel)),
            suppress(asyncio.CancelledError),
        ):
            await serving
