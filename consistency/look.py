"""The one statement that follows the locks, and reads all that a write is known to depend on."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from consistency.database import Connection
from consistency.epoch_rules import Epoch
from consistency.receipts import Receipt, Request
from consistency.statements import with_parameters
from consistency.views import Entry, RowView, Versioned

# The arrays are inside subqueries so that their lengths do not make PostgreSQL plan this afresh each time.
_LOOK = """
SELECT id, replid, draining, extract(epoch FROM clock_timestamp())::float8, ARRAY(
    SELECT (SELECT json_build_array(head, latest)::text FROM consistency_log_heads WHERE log = name)
    FROM unnest((SELECT $1::text[])) AS name
), ARRAY(
    SELECT (SELECT (digest, result) FROM consistency_receipts WHERE (scope, request) = (its_scope, its_id))
    FROM unnest((SELECT $2::text[]), (SELECT $3::text[])) AS asked (its_scope, its_id)
){views}
FROM consistency_epoch
"""
_OWN_PARAMETERS = 3


@dataclass(slots=True)
class Head:
    """The end of a log: its last event, and the last on each topic."""

    seq: int = 0
    latest: dict[str, int] = field(default_factory=dict)


class Sight(NamedTuple):
    epoch: Epoch
    now: float
    heads: dict[str, Head]
    receipts: dict[Request, Receipt]
    values: dict[Entry[Any], Versioned[Any]]


@lru_cache(maxsize=128)
def _statement(*views: tuple[RowView[Any], int]) -> str:
    """Each view comes with the length of its key, and adds a column that has its row for each key."""
    columns, first = [], _OWN_PARAMETERS + 1
    for view, length in views:
        query = with_parameters(view.query, "wanted.key{}".format)
        arrays = ", ".join(f"(SELECT ${first + place}::text[])" for place in range(length))
        names = ", ".join(f"key{place + 1}" for place in range(length))
        columns.append(f", ARRAY(SELECT ({query}) FROM unnest({arrays}) AS wanted ({names}))")
        first += length
    return _LOOK.format(views="".join(columns))


async def look(
    connection: Connection, logs: Sequence[str], requests: Sequence[Request], reads: Collection[Entry[Any]]
) -> Sight:
    wanted: defaultdict[RowView[Any], list[Entry[Any]]] = defaultdict(list)
    for entry in reads:
        if isinstance(entry.view, RowView):
            wanted[entry.view].append(entry)
    [(epoch, replid, draining, now, heads, receipts, *rows)] = await connection.fetch(
        _statement(*((view, len(entries[0].key)) for view, entries in wanted.items())),
        logs,
        [request.scope for request in requests],
        [request.id for request in requests],
        *(part for entries in wanted.values() for part in zip(*(e.key for e in entries), strict=True)),
    )
    return Sight(
        Epoch(epoch, replid, draining),
        now,
        {log: Head(*orjson.loads(head)) for log, head in zip(logs, heads, strict=True) if head},
        {request: Receipt(*found) for request, found in zip(requests, receipts, strict=True) if found},
        {
            entry: view.from_json(row)
            for (view, entries), own in zip(wanted.items(), rows, strict=True)
            for entry, row in zip(entries, own, strict=True)
        },
    )
