"""Runs one node on an event loop until a signal stops it."""

import asyncio
import errno
from contextlib import AsyncExitStack, suppress

import click
import uvloop

from consistency import ConfigurationError
from realtime.cli.listening import address_to_open
from realtime.cli.signals import StopSignals
from realtime.core.config import Config
from realtime.gateway.node import running


def run_node(config: Config, signals: StopSignals) -> None:
    uvloop.run(_serve(config, signals))


async def _serve(config: Config, signals: StopSignals) -> None:
    loop = asyncio.get_running_loop()
    async with AsyncExitStack() as stack:
        # A signal cancels starting or waiting. The node's shutdown runs afterwards, and is never cancelled.
        serving = asyncio.create_task(_start_and_wait(config, stack))
        with (
            signals.calling(lambda: loop.call_soon_threadsafe(serving.cancel)),
            suppress(asyncio.CancelledError),
        ):
            await serving


async def _start_and_wait(config: Config, stack: AsyncExitStack) -> None:
    try:
        node = await stack.enter_async_context(running(config))
    except ConfigurationError as error:
        raise click.ClickException(str(error)) from error
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise click.ClickException(
            "Another program took the port while Matinee was starting: stop it, or choose another --port."
        ) from error
    local = address_to_open(config.host, node.port)
    where = f"{config.public_url} (listening on {local})" if config.public_url else local
    click.echo(f"Matinee is ready. Open {where}")
    await asyncio.Event().wait()
