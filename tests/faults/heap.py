"""Metrics of what a node's memory holds, which tell a leak from a high-water mark. They need glibc."""

import ctypes
import gc
import sys
from weakref import WeakSet

import asyncpg
from prometheus_client import CollectorRegistry, Gauge

_FIELDS = (
    "arena", "ordblks", "smblks", "hblks", "hblkhd", "usmblks", "fsmblks", "uordblks", "fordblks", "keepcost"
)  # fmt: skip


class _Mallinfo2(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in _FIELDS)


def _count_statements():
    """Returns a function that says how many prepared statements all open connections hold."""
    connections, initialize = WeakSet(), asyncpg.Connection.__init__

    def initialize_and_note(connection, *arguments):
        initialize(connection, *arguments)
        connections.add(connection)

    asyncpg.Connection.__init__ = initialize_and_note
    return lambda: sum(len(connection._stmt_cache) for connection in list(connections))


def registry():
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = _Mallinfo2

    def malloc_bytes():
        info = mallinfo2()
        return info.uordblks + info.hblkhd

    metrics = CollectorRegistry()
    for name, text, read in (
        ("heap_python_blocks", "Python's blocks, garbage included.", sys.getallocatedblocks),
        ("heap_malloc_bytes", "In use from malloc, which has Python's larger blocks.", malloc_bytes),
        ("heap_prepared_statements", "On all connections to PostgreSQL.", _count_statements()),
        ("heap_full_collections", "Collections of all garbage.", lambda: gc.get_stats()[2]["collections"]),
    ):
        Gauge(name, text, registry=metrics).set_function(read)
    return metrics
