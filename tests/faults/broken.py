"""Builds that lack one protection, which the harness must catch. Each is a copy with one text changed."""

import itertools
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.faults.checker import Promise
from tests.faults.cluster import NODES
from tests.faults.node import SOURCE
from tests.faults.schedule import Blow, Episode


class Build(NamedTuple):
    path: str
    old: str
    new: str
    breaks: Promise
    aim: list[tuple[str, int, float]]
    """Faults that make the protection matter: each with a node, which moves on every turn, and seconds."""
    timing: tuple[tuple[str, float], ...] = ()

    def changed_text(self):
        text = (SOURCE / self.path).read_text()
        if (count := text.count(self.old)) != 1:
            raise LookupError(
                f"{self.path} must hold {self.old!r} once, not {count} times: update {__file__}."
            )
        return text.replace(self.old, self.new)

    @contextmanager
    def source(self):
        with tempfile.TemporaryDirectory(prefix="matinee-broken-") as folder:
            for package in ("consistency", "realtime"):
                shutil.copytree(SOURCE / package, Path(folder, package))
            Path(folder, self.path).write_text(self.changed_text())
            yield Path(folder)

    def episodes(self):
        for turn in itertools.count():
            yield Episode(
                [Blow(name, (turn + node) % NODES, seconds, seed=turn) for name, node, seconds in self.aim]
            )


BUILDS = {
    "no-fence-check": Build(
        "consistency/reads.py",
        "if local and at_least(local.versions, floor):",
        "if local:",
        Promise.FRESH,
        [("bus-drops", 0, 1.0)],
    ),
    # New sockets are still judged, or they would be sent nothing at all.
    "no-push-revalidation": Build(
        "realtime/gateway/audience.py",
        "return access_version == self._version and not self._new",
        "return not self._new",
        Promise.SEALED,
        [("bus-drops", 0, 1.0)],
    ),
    # The stamp is compared in Lua and again with the registered id, and either covers for the other. So the
    # rule goes as a whole: every Redis has the same identity.
    "no-stamp": Build(
        "consistency/lua/identity.lua",
        "string.match(replication, 'master_replid:(%x+)')",
        "'0'",
        Promise.FRESH,
        [("redis-rewound", 0, 1.5)],
    ),
    "no-barrier": Build(
        "consistency/repair.py",
        " WHERE pg_try_advisory_xact_lock_shared(key)",
        "",
        Promise.FRESH,
        [("postgres-slow", 0, 2.0)],
    ),
    # None is written. If they were only ignored, their unique key would still stop a second commit.
    "no-receipts": Build(
        "consistency/transaction.py",
        "(_RECEIPTS, receipts)",
        "(_RECEIPTS, [])",
        Promise.ONCE,
        [("client-reply-lost", 0, 1.0), ("cut-after-commit", 1, 1.0)],
    ),
    "no-epoch-drain": Build(
        "consistency/epoch_rules.py",
        "return watch.since + timing.lease + timing.drain_margin",
        "return watch.since",
        Promise.FRESH,
        # One node ends the epoch, while another cannot hear of that and lives on its lease.
        # A long lease leaves time for a write and a read even on a slow machine.
        [("redis-cut-off", 0, 5.0), ("postgres-cut-off", 1, 5.0)],
        timing=(("lease", 6.0),),
    ),
}
