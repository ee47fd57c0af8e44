"""`matinee serve`."""

import resource
from contextlib import suppress

import click

from realtime.cli import urls
from realtime.cli.listening import check_free
from realtime.cli.logs import configure_logging
from realtime.cli.options import option
from realtime.cli.policy import networks, policy_options
from realtime.cli.signals import StopSignals
from realtime.cli.stores import Stores, store_options
from realtime.core.policy import Policy

_PORT = click.IntRange(0, 65535)
_MACOS_DESCRIPTOR_LIMIT = 10240


@click.command()
@option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen; 0.0.0.0 lets other machines in."
)
@option("--port", type=_PORT, default=8080, metavar="PORT", help="The port to listen on; 0 takes a free one.")
@store_options
@option("--public-url", metavar="URL", help="The address that people open, for links. May have a path.")
@option(
    "--metrics-port", type=_PORT, metavar="PORT", help="Serve Prometheus metrics at /metrics on this port."
)
@option("--no-rate-limits", is_flag=True, help="Turn rate limits off, for load tests.")
@option(
    "--trusted-proxies",
    metavar="ADDRESSES",
    help="The proxies whose X-Forwarded-For is believed: addresses or networks, with commas between.",
)
@policy_options
def serve(
    stores: Stores,
    host: str,
    port: int,
    public_url: str | None,
    metrics_port: int | None,
    no_rate_limits: bool,
    trusted_proxies: str | None,
    policy: Policy,
) -> None:
    """Run a Matinee server until Ctrl-C or SIGTERM."""
    signals = StopSignals()
    if public_url is not None:
        public_url = urls.public_url(public_url)
    proxies = networks(trusted_proxies or "")
    check_free(host, port, "--port")
    if metrics_port:
        if metrics_port == port:
            raise click.ClickException(
                "Metrics are never served on the public port: choose another --metrics-port."
            )
        check_free(host, metrics_port, "--metrics-port")
    configure_logging()
    raise_descriptor_limit()

    with stores.urls(exclusive=True) as (database_url, redis_url):
        # Imported late, so that help and mistakes are answered without loading the whole server.
        from realtime.cli.node import run_node
        from realtime.core.config import Config

        config = Config(
            database_url=database_url,
            redis_url=redis_url,
            host=host,
            port=port,
            public_url=public_url,
            metrics_port=metrics_port,
            rate_limits=not no_rate_limits,
            trusted_proxies=proxies,
            policy=policy,
        )
        run_node(config, signals)


def raise_descriptor_limit() -> None:
    """Each viewer takes a descriptor, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, and then refuses it.
    for wanted in (hard, max(soft, _MACOS_DESCRIPTOR_LIMIT)):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return
