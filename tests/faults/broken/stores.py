"""Builds that lack a protection against copies of the database, failovers and full disks."""

import math

from asyncpg import DiskFullError

from consistency.admin import migrations
from consistency.cache import fences
from consistency.stores import postgres
from consistency.write import attempt
from realtime.features.uploads import disk
from tests.faults.broken.build import Build
from tests.faults.checker import Promise
from tests.support.library import returning
from tests.support.mutation import swap, swap_lua

# The rule is in a view, so it is taken out after each node has migrated.
_IGNORE_START_TIME = """
DO $$ DECLARE
    rule text := pg_get_viewdef('consistency_epoch_here');
BEGIN
    IF rule LIKE '%pg_postmaster_start_time()%' THEN
        EXECUTE 'CREATE OR REPLACE VIEW consistency_epoch_here AS '
            || replace(rule, 'pg_postmaster_start_time()', 'to_timestamp(0)');
    END IF;
END $$;
"""


def _no_server_identity(patch):
    """A write that meets a fence ahead of its row would also end the epoch, so that goes too."""
    last_step = migrations.POINT_FUNCTIONS_AT_DATA
    patch.setattr(migrations, "POINT_FUNCTIONS_AT_DATA", last_step + _IGNORE_START_TIME)
    swap_lua(patch, fences._RESERVE, "committed_version", "return nil")


def _no_wait_after_restart(patch):
    swap(patch, postgres.confirm_durable, returning())


def _no_durable_repeat(patch):
    """The wait after a restart goes too, since it would keep the repeat from being tried."""
    for module in (postgres, attempt):
        patch.setattr(module, "ENSURE_WAL", "")


def _full_database_unexpected(patch):
    real = swap(patch, postgres.is_outage, lambda error: not isinstance(error, DiskFullError) and real(error))


def _full_disk_unexpected(patch):
    swap(patch, disk._free_at, lambda _: math.inf)
    swap(patch, disk._in_thread, lambda work, *_: disk._WRITERS.run(work))


BUILDS = {
    "no-server-identity": Build(_no_server_identity, Promise.FRESH, [("database-copied", 0, 2.0)]),
    "no-wait-after-restart": Build(_no_wait_after_restart, Promise.FRESH, [("standby-left-behind", 0, 3.0)]),
    "no-durable-repeat": Build(_no_durable_repeat, Promise.ONCE, [("standby-left-behind", 0, 3.0)]),
    "full-database-unexpected": Build(_full_database_unexpected, Promise.SANITY, [("disk-full", 0, 3.0)]),
    "full-disk-unexpected": Build(
        _full_disk_unexpected, Promise.SANITY, [("files-disk-full", 0, 3.0)], ("uploads",)
    ),
}
