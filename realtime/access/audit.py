"""Writes a room's audit trail, in the transaction of the command that it records."""

from typing import Any

import msgspec

from consistency import Transaction

MAX_ENTRIES = 10_000
"""In one room. The oldest are deleted."""
OPERATOR = "operator"
"""The actor of what an administrator or the command line did. No user has this id."""

_RECORD = f"""
WITH next AS (SELECT coalesce(max(seq), 0) + 1 AS seq FROM audit_trail WHERE room_id = $1),
     pruned AS (DELETE FROM audit_trail WHERE room_id = $1 AND seq <= (TABLE next) - {MAX_ENTRIES})
INSERT INTO audit_trail (room_id, seq, actor, action, target, details)
SELECT $1, seq, $2, $3, $4, $5 FROM next
"""


class Target(msgspec.Struct, frozen=True):
    """The fields of an action that only names someone."""

    user: str


def _without_secrets(fields: dict[str, Any]) -> dict[str, Any]:
    """A password is reduced to whether there is one."""
    kept = {key: _without_secrets(v) if isinstance(v, dict) else v for key, v in fields.items()}
    if "password" in kept:
        kept["password"] = kept["password"] is not None
    return kept


async def record(
    transaction: Transaction, room: str, actor: str, action: str, fields: msgspec.Struct
) -> None:
    """A field named `user` is taken to be the person acted on."""
    details = _without_secrets(msgspec.to_builtins(fields, order="deterministic"))
    target = details.pop("user", None)
    await transaction.connection.execute(
        _RECORD, room, actor, action, target, msgspec.json.encode(details).decode()
    )
