"""`matinee serve`."""

from dataclasses import fields

import click

from realtime.cli.commands import Command, open_stores
from realtime.config import Config
from realtime.runtime.embedded.caddy import check_site, own_proxy
from realtime.runtime.embedded.coturn import own_relay
from realtime.runtime.host import (
    check_free,
    check_syncplay_free,
    connections_per_node,
    count_workers,
    raise_descriptor_limit,
)
from realtime.runtime.process import StopSignals, configure_logging
from realtime.transports.syncplay.certificate import Certificate


class _WithEverySetting(Command):
    settings = tuple(each for each in fields(Config) if each.metadata)


@click.command(cls=_WithEverySetting)
def serve(config: Config) -> None:
    """Run a Matinee server until Ctrl-C or SIGTERM."""
    signals = StopSignals()
    workers = count_workers(config.workers)
    if config.domain:
        check_site(config)
    check_free(config.host, config.port, "--port")
    if config.metrics_port:
        if config.metrics_port == config.port:
            raise click.ClickException(
                "Metrics are never served on the public port: choose another --metrics-port."
            )
        check_free(config.host, config.metrics_port, "--metrics-port")
    if config.syncplay_port:
        if config.syncplay_port in (config.port, config.metrics_port):
            raise click.ClickException("Syncplay needs a port of its own: choose another --syncplay-port.")
        check_syncplay_free(config)
    if config.turn_port:
        if config.turn_port in (config.port, config.metrics_port, config.syncplay_port):
            raise click.ClickException("The relay needs a port of its own: choose another --turn-port.")
        check_free(config.turn_listens_on, config.turn_port, "--turn-port", "--turn-host")
    if config.syncplay_cert:
        Certificate(config.syncplay_cert, config.syncplay_key)
    configure_logging()
    raise_descriptor_limit()

    connections = workers * connections_per_node(config.pool_size)
    with (
        open_stores(config, exclusive=True, connections=connections) as stores,
        own_relay(stores) as relayed,
        own_proxy(relayed) as opened,
    ):
        from realtime.runtime.node import announce, run_node
        from realtime.runtime.workers import run_workers

        if workers > 1:
            run_workers(opened, workers, signals)
        else:
            run_node(opened, signals, lambda node: announce(opened, node.port))
