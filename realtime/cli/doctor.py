"""`matinee doctor`."""

import asyncio

import click

from realtime.cli.stores import Stores, store_options

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


async def _report(database_url: str, redis_url: str | None) -> bool:
    # Imported late, so that help and mistakes are answered without loading the whole server.
    from realtime.cli.checkup import findings

    healthy = True
    async for finding in findings(database_url, redis_url):
        text = finding.text.replace("start afresh", "run `matinee start-afresh`")
        click.echo(f"{click.style(finding.level.ljust(7), fg=_COLOURS[finding.level])}  {text}")
        healthy &= finding.level != "problem"
    return healthy


@click.command()
@store_options
def doctor(stores: Stores) -> None:
    """Check the set-up, and say what to change.

    Give it the --data-dir, or the URLs, that `serve` has. It is safe on a running cluster. The exit status is
    1 if it finds a problem.
    """
    stores.require_data()
    with stores.urls() as urls:
        healthy = asyncio.run(_report(*urls))
    click.get_current_context().exit(0 if healthy else 1)
