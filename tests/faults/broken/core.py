"""Builds that lack one of the rules for fences, epochs, receipts and pushes."""

import sys

from consistency import Versioned
from consistency.cache.reads import _is_fresh
from consistency.cache.repair import Repairer
from consistency.epochs.rules import drained_at
from consistency.stores.redis import Script
from consistency.write.attempt import Attempt
from realtime.engine.audience import Audience
from tests.consistency.tools import skip_the_barrier
from tests.faults.broken.build import Build
from tests.faults.checker import Promise
from tests.support.mutation import swap, swap_lua


def _no_fence_check(patch):
    real = swap(patch, _is_fresh, lambda copy, fences: isinstance(copy, Versioned) or real(copy, fences))


def _no_push_revalidation(patch):
    """New sockets are still judged, or they would be sent nothing at all."""
    swap(patch, Audience.is_current, lambda audience, _: not audience._new)


def _no_stamp(patch):
    """Every Redis has the same identity.

    The stamp is compared in Lua and again with the registered id, and either covers for the other.
    """
    modules = [module for name, module in sys.modules.items() if name.startswith("consistency.")]
    scripts = {each for module in modules for each in vars(module).values() if type(each) is Script}
    scripts = [script for script in scripts if "identity" in script.names]
    assert scripts
    for script in scripts:
        swap_lua(patch, script, "replication_id", "return '0'")


def _no_barrier(patch):
    swap(patch, Repairer.pass_barrier, skip_the_barrier)


def _no_receipts(patch):
    """None is written. If they were only ignored, their unique key would still stop a second commit."""
    swap(patch, Attempt._receipt_rows, lambda _: [])


def _no_epoch_drain(patch):
    swap(patch, drained_at, lambda state, _: state.since)


BUILDS = {
    "no-fence-check": Build(_no_fence_check, Promise.FRESH, [("bus-drops", 0, 1.0)]),
    "no-push-revalidation": Build(_no_push_revalidation, Promise.SEALED, [("bus-drops", 0, 1.0)]),
    "no-stamp": Build(_no_stamp, Promise.FRESH, [("redis-rewound", 0, 1.5)]),
    "no-barrier": Build(_no_barrier, Promise.FRESH, [("postgres-slow", 0, 2.0)]),
    "no-receipts": Build(
        _no_receipts, Promise.ONCE, [("client-reply-lost", 0, 1.0), ("cut-after-commit", 1, 1.0)]
    ),
    "no-epoch-drain": Build(
        _no_epoch_drain,
        Promise.FRESH,
        # One node ends the epoch, while another cannot hear of that and lives on its lease.
        # A long lease leaves time for a write and a read even on a slow machine.
        [("redis-cut-off", 0, 5.0), ("postgres-cut-off", 1, 5.0)],
        timing=(("lease", 6.0),),
    ),
}
