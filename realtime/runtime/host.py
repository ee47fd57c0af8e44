"""What a server takes from its machine: ports, file descriptors, cores and database connections."""

import errno
import os
import resource
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from click import ClickException

from realtime.config import MIN_POOL_SIZE, Config
from realtime.network import http_url

_REACHED_AS_LOCALHOST = {"", "0.0.0.0", "127.0.0.1", "::", "::1"}
# Beside its pool, a node has two connections for leases and log heads, and one for LISTEN.
_EXTRA_CONNECTIONS = 3
_CONNECTIONS_FOR_COMMANDS = 10
_MAX_MACOS_DESCRIPTORS = 10240


class PortInUse(ClickException):
    pass


class PortForbidden(ClickException):
    pass


def check_free(host: str, port: int, option: str, host_option: str = "--host") -> None:
    """Refuse an address that cannot be listened on, before anything is downloaded or started."""
    try:
        addresses = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (socket.gaierror, UnicodeError):
        raise _not_this_machine(host, host_option) from None
    unusable = 0
    for family, kind, protocol, _, address in addresses:
        try:
            with socket.socket(family, kind, protocol) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind(address)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise PortInUse(
                    f"Port {port} is already in use: stop what is using it, or choose another {option}."
                ) from None
            if error.errno == errno.EACCES:
                raise PortForbidden(
                    f"This user may not listen on port {port}: choose a {option} of 1024 or above."
                ) from None
            unusable += 1  # `localhost` may also name an IPv6 address on a machine without IPv6.
    if unusable == len(addresses):
        raise _not_this_machine(host, host_option)


def check_syncplay_free(config: Config) -> None:
    if config.syncplay_port:
        host_option = "--syncplay-host" if config.syncplay_host or config.domain else "--host"
        check_free(config.syncplay_address, config.syncplay_port, "--syncplay-port", host_option)


def address_to_open(host: str, port: int) -> str:
    """By name where possible, since YouTube refuses many videos on a page at an IP address."""
    return http_url("localhost" if host in _REACHED_AS_LOCALHOST else host, port)


def is_container() -> bool:
    """By the files that Docker and Podman leave."""
    return any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv")))


@contextmanager
def reserved_port(host: str) -> Iterator[int]:
    """Choose a free port, and keep it from other programs with a socket that never listens."""
    family, kind, _, _, address = socket.getaddrinfo(
        host or None, 0, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
    )[0]
    with socket.socket(family, kind) as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(address)
        yield holder.getsockname()[1]


def _not_this_machine(host: str, option: str) -> ClickException:
    return ClickException(
        f"{host!r} is not an address of this machine: use {option} 127.0.0.1, or 0.0.0.0 to let others in."
    )


def raise_descriptor_limit() -> int:
    """Returns the new limit. Each viewer takes a descriptor, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, but refuses an unlimited soft one.
    for wanted in (hard, max(soft, _MAX_MACOS_DESCRIPTORS)):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return wanted
    return soft


def count_workers(asked: int) -> int:
    """Zero asks for one on each core."""
    if sys.platform == "linux":
        return asked or len(os.sched_getaffinity(0))
    if asked > 1:
        raise ClickException("Only Linux spreads one port's connections over workers: leave --workers out.")
    return 1


def connections_per_node(pool_size: int) -> int:
    return pool_size + _EXTRA_CONNECTIONS


def pool_that_fits(wanted: int, workers: int, connection_limit: int) -> int:
    pool_size = min(wanted, (connection_limit - _CONNECTIONS_FOR_COMMANDS) // workers - _EXTRA_CONNECTIONS)
    if pool_size < MIN_POOL_SIZE:
        raise ClickException(
            f"PostgreSQL allows {connection_limit} connections, too few for {workers} workers: "
            "raise its max_connections, or ask for fewer --workers."
        )
    return pool_size
