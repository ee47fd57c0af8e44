"""`make cluster`: several nodes behind nginx on this machine, to try a cluster out."""

import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from deploy.local_nginx import accepts_connections, cluster_configuration, running_nginx
from realtime.config import Config
from realtime.runtime.embedded.process import ServerProcess, supervised
from realtime.runtime.embedded.programs import Program
from realtime.runtime.embedded.servers import own_servers
from realtime.runtime.host import check_free, connections_per_node
from realtime.runtime.process import StopSignals, configure_logging

_CONNECTIONS_PER_NODE = connections_per_node(Config.pool_size)


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def _start_node(number: int, port: int, metrics_port: int, options: list[str], folder: Path) -> ServerProcess:
    log = folder / f"node{number}.log"
    node = ServerProcess(
        Program(Path(sys.executable)),
        ["-m", "realtime", "serve", f"--port={port}", f"--metrics-port={metrics_port}", *options],
        folder=Path.cwd(),
        log=log,
        stop_signal=signal.SIGTERM,
    )
    node.wait_until(partial(accepts_connections, port))
    click.echo(f"Node {number} is process {node.pid}, on port {port}, with metrics on port {metrics_port}.")
    return node


@click.command(context_settings={"ignore_unknown_options": True, "show_default": True})
@click.option("--nodes", type=click.IntRange(1, 16), default=3, help="How many nodes to start.")
@click.option("--port", type=click.IntRange(1, 65535), default=8080, help="The port that nginx listens on.")
@click.option(
    "--data-dir", type=click.Path(path_type=Path), default=".cache/cluster", help="For data and logs."
)
@click.argument("serve_options", nargs=-1, type=click.UNPROCESSED)
def main(nodes: int, port: int, data_dir: Path, serve_options: tuple[str, ...]) -> None:
    """Run a cluster until Ctrl-C. A node that you stop or kill is started again."""
    StopSignals()
    check_free("127.0.0.1", port, "--port")
    configure_logging()
    with ExitStack() as stack:
        stores = stack.enter_context(own_servers(data_dir, connections=nodes * _CONNECTIONS_PER_NODE))
        options = [f"--database-url={stores.database_url}", f"--redis-url={stores.redis_url}"]
        options += [f"--data-dir={data_dir}", "--trusted-proxies=127.0.0.1", *serve_options]
        ports = _free_ports(2 * nodes)

        def keep_running(index: int) -> None:
            start = partial(_start_node, index + 1, ports[index], ports[nodes + index], options, data_dir)
            stack.enter_context(supervised(f"node {index + 1}", start))

        with ThreadPoolExecutor(nodes) as threads:
            list(threads.map(keep_running, range(nodes)))
        configuration = cluster_configuration(port, ports[:nodes])
        stack.enter_context(running_nginx(configuration, port, data_dir / "nginx.log"))
        click.echo(f"The cluster is ready, with its logs in {data_dir}. Open http://localhost:{port}")
        while True:
            signal.pause()


if __name__ == "__main__":
    main(prog_name="make cluster")
