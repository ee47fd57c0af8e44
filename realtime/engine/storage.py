"""The bound on the database: a total for the server, and for each user a share of what is left of it.

The share shrinks as the database fills, so those who store the most are stopped first, and however many they
are, they leave space for the rest. Every node measures the same rows, so there are no counters to keep right.
"""

import math
from collections import Counter
from dataclasses import dataclass, field

from consistency import Connection, Database, Finding, Rate
from realtime.config import Config
from realtime.engine import limits
from realtime.engine.services import Caller, Services
from realtime.errors import Refusal
from realtime.files import GIB, MIB

MEASURE_EVERY = 60.0
SHARE_OF_FREE_SPACE = 0.1
MIN_SHARE_OF_QUOTA = 0.001
NEARLY_FULL = 0.8
# In KiB. They keep anyone from getting far between two measurements.
STORED = Rate("new subtitles and playlist items", burst=64 * 1024, every=0.05)
STORED_FROM_ADDRESS = Rate("new subtitles and playlist items from one address", burst=256 * 1024, every=0.01)
COMMANDS_OVER_SHARE = Rate("commands while over your share of the server's storage", burst=300, every=1)
"""Each command leaves a receipt."""

_SAMPLE_BYTES = 16 * MIB
_BYTES_OF_ROW, _BYTES_OF_INDEX_ENTRY = 32, 64
# Asking the catalogue means that no table can be forgotten. A receipt's scope begins with its login.
_TABLES = """
SELECT oid::regclass::text AS name, pg_relation_size(oid) AS heap, pg_total_relation_size(oid) AS files,
    (SELECT count(*) FROM pg_index WHERE indrelid = pg_class.oid AND indpred IS NULL) AS indexes,
    ARRAY(
        SELECT quote_ident(attname) FROM pg_attribute
        WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped
    ) AS columns
FROM pg_class WHERE relkind = 'r'
  AND (relnamespace, relowner) = (SELECT relnamespace, relowner FROM pg_class WHERE oid = 'rooms'::regclass)
"""
_USER_COLUMNS = ("added_by", "author", "created_by", "actor", "user_id", "scope")
# The same seed gives every node the same pages. The first row is the total.
_SAMPLE = """
SELECT who, (sum(size) * 100 / $1::float4)::bigint FROM (
    SELECT split_part({who}::text, ':', 1) AS who, {size} AS size
    FROM {table} TABLESAMPLE SYSTEM ($1) REPEATABLE (0)
) AS sample GROUP BY ROLLUP (who) ORDER BY grouping(who) DESC, 2 DESC LIMIT 5000
"""
_ANSWERABLE = """
SELECT who, coalesce(
    (SELECT max(maker) FROM members WHERE user_id = known.id),
    (SELECT merged_into FROM users WHERE users.id = known.id),
    known.id
) FROM unnest($1::text[]) AS who, coalesce((SELECT user_id FROM logins WHERE id = who), who) AS known (id)
"""
_BOTS = "SELECT user_id, maker FROM members WHERE maker IS NOT NULL AND maker = ANY($1) AND status = 'member'"


@dataclass(slots=True)
class Usage:
    total: int = 0
    over_share: dict[str, str] = field(default_factory=dict)
    """The users who have stored too much, and their bots, each with the user who answers for it."""


def quota(config: Config) -> int:
    return round(config.database_quota * GIB)


def share(quota: int, total: int) -> float:
    return max((quota - total) * SHARE_OF_FREE_SPACE, quota * MIN_SHARE_OF_QUOTA)


async def _estimate(source: Connection | Database) -> tuple[int, Counter[str]]:
    """The size of all live rows, and of those of each user or login. Files would not shrink on a delete."""
    total, sizes = 0, Counter[str]()
    for table, heap, files, indexes, columns in await source.fetch(_TABLES):
        if files < MIB:
            total += files
            continue
        overhead = _BYTES_OF_ROW + indexes * _BYTES_OF_INDEX_ENTRY
        query = _SAMPLE.format(
            table=table,
            who=next((column for column in _USER_COLUMNS if column in columns), "NULL"),
            size=" + ".join([str(overhead), *(f"coalesce(pg_column_size({each}), 0)" for each in columns)]),
        )
        (_, whole), *parts = await source.fetch(query, 100 * _SAMPLE_BYTES / max(heap, _SAMPLE_BYTES))
        total += whole or 0
        sizes.update({who: size for who, size in parts if who})
    return total, sizes


async def find_usage(source: Connection | Database, quota: int) -> Usage:
    total, sizes = await _estimate(source)
    max_size = share(quota, total)
    if sizes.total() <= max_size:
        return Usage(total)
    by_user = Counter[str]()
    for who, user in await source.fetch(_ANSWERABLE, list(sizes)):
        by_user[user] += sizes[who]
    users = [user for user, size in by_user.items() if size > max_size]
    bots = {bot: maker for bot, maker in await source.fetch(_BOTS, users)}  # noqa: C416
    return Usage(total, {user: user for user in users} | bots)


async def measure(services: Services) -> None:
    found = await find_usage(services.coordinator.database, quota(services.config))
    usage = services.local(Usage)
    usage.total, usage.over_share = found.total, found.over_share


def require_space(services: Services, user: str | None = None) -> None:
    """Call it before storing anything new, and after looking for a receipt. It costs no round trip."""
    usage = services.local(Usage)
    if usage.total >= quota(services.config):
        raise Refusal("storage.server_full")
    if user in usage.over_share:
        raise Refusal("storage.over_share")


async def admit(services: Services, caller: Caller, size: int) -> None:
    """`require_space` for what may be large. A write that is run again counts again, which does no harm."""
    user = caller.require_token().user
    require_space(services, user)
    buckets = (STORED, user), (STORED_FROM_ADDRESS, caller.address)
    await limits.spend(services, *buckets, units=math.ceil(size / 1024))


def extra_buckets(services: Services, user: str) -> list[limits.Bucket]:
    """What a command of this user spends from, besides its own limit."""
    answerable = services.local(Usage).over_share.get(user)
    return [(COMMANDS_OVER_SHARE, answerable)] if answerable else []


async def diagnose_storage(connection: Connection, config: Config) -> Finding:
    usage = await find_usage(connection, quota(config))
    text = (
        f"The database holds {usage.total / GIB:.2f} GiB, and --database-quota is {config.database_quota:g}"
    )
    advice = "raise it if the disk has space, or close rooms"
    if usage.total >= quota(config):
        return Finding("problem", f"{text}, so nothing new is stored: {advice}.")
    if users := sorted(set(usage.over_share.values())):
        return Finding("warning", f"{text}. These users can store no more: {', '.join(users[:20])}.")
    if usage.total >= NEARLY_FULL * quota(config):
        return Finding("warning", f"{text}: {advice}.")
    return Finding("ok", f"{text}.")
