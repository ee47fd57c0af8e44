"""What a transaction needs before its body runs."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from consistency.domains import Owner
from consistency.holds import Claim
from consistency.receipts import Request
from consistency.views import Entry


class Plan(NamedTuple):
    shared: Collection[Owner]
    exclusive: Collection[Owner]
    requests: Sequence[Request]
    reads: Collection[Entry[Any]] = ()
    claims: Sequence[Claim] = ()
    patient: bool = True
    """False to take only the locks that are free. The body must then ask which it has."""
