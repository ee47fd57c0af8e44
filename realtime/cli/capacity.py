"""How many descriptors, cores and database connections a server may take."""

import os
import resource
import sys
from contextlib import suppress

from click import ClickException

SMALLEST_POOL = 3
# Two for leases and log heads, and one that listens.
_BESIDE_THE_POOL = 3
_LEFT_FOR_COMMANDS = 10
_MACOS_DESCRIPTOR_LIMIT = 10240


def raise_descriptor_limit() -> None:
    """Each viewer takes a descriptor, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, and then refuses it.
    for wanted in (hard, max(soft, _MACOS_DESCRIPTOR_LIMIT)):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return


def count_workers(asked: int) -> int:
    """Zero asks for one on each core."""
    if sys.platform == "linux":
        return asked or len(os.sched_getaffinity(0))
    if asked > 1:
        raise ClickException("Only Linux spreads one port's connections over workers: leave --workers out.")
    return 1


def connections_per_node(pool_size: int) -> int:
    return pool_size + _BESIDE_THE_POOL


def pool_that_fits(wanted: int, workers: int, connection_limit: int) -> int:
    pool_size = min(wanted, (connection_limit - _LEFT_FOR_COMMANDS) // workers - _BESIDE_THE_POOL)
    if pool_size < SMALLEST_POOL:
        raise ClickException(
            f"PostgreSQL allows {connection_limit} connections, too few for {workers} workers: "
            "raise its max_connections, or ask for fewer --workers."
        )
    return pool_size
