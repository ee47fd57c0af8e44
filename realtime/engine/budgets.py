"""What one user, and one address, may draw from this node: bytes, memory and time.

A rate in `limits.py` is spent before the work. Most of a budget is charged afterwards, when the cost is
known, so it can be overdrawn. Its caller then waits, or is refused.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from cachetools import TTLCache

from consistency import Rate
from realtime.engine.limits import LocalBucket, queued, until_refilled
from realtime.engine.services import Caller, Services
from realtime.errors import Refusal
from realtime.files import MIB

REFUSALS = Rate("refusals", burst=16, every=0.004)
USER_BUDGET = Rate("bytes", burst=64 * MIB, every=1 / (2 * MIB))
ADDRESS_BUDGET = Rate("bytes", burst=512 * MIB, every=1 / (8 * MIB))
USER_WORK = Rate("seconds of work", burst=2, every=16)
ADDRESS_WORK = Rate("seconds of work", burst=16, every=4)
CROWDED_PRICE = 16
"""Users pay this many times over while their address is overdrawn, but at most half a budget at once.
Those who ask for little, or for one large thing, never notice."""
MAX_HELD_BY_USER = 16 * MIB
MAX_HELD_BY_NODE = 96 * MIB
"""An address may hold half as much as it leaves free, so a few of them cannot take it all."""
MAX_PACE_SECONDS = 5.0
MAX_DEBT_SECONDS = 60.0
TURNS_AT_ONCE = 2
FREE_SECONDS_OF_TURN = 0.01
"""This much of each turn is not charged: the rates and the queue already limit such short work."""
MAX_CHARGED_SECONDS_OF_TURN = 0.25
"""A turn that takes longer has mostly waited, for a lock or a busy node, which is not its caller's doing."""
_BYTES_OF_WAITER = 32 * 1024
_BYTES_OF_SOCKET = 64 * 1024
"""What a connection keeps of a reply that is being sent. Anyone may hold this much."""


@dataclass(slots=True)
class _Memory:
    """Memory that is kept for clients. A body that several of them wait for counts once."""

    size: int = 0
    bodies: dict[bytes, list[bytes]] = field(default_factory=dict)
    """The same object, once for each who waits for it."""

    def cost(self, size: int, body: bytes) -> int:
        return size + (0 if body in self.bodies else len(body))

    @contextmanager
    def counting(self, size: int, body: bytes = b"") -> Iterator[None]:
        self.size += self.cost(size, body)
        (waiting := self.bodies.setdefault(body, [])).append(body)
        try:
            yield
        finally:
            waiting.pop()
            if not waiting:
                del self.bodies[body]
            self.size -= self.cost(size, body)


@dataclass(slots=True)
class _Credit(LocalBucket):
    """A bucket that is charged after the event, and so can be overdrawn."""

    def charge(self, now: float, units: float, max_debt: float) -> None:
        limit = self.rate.burst * self.rate.every + max_debt
        self.full_at = now + min(max(self.full_at - now, 0) + units * self.rate.every, limit)

    def overdrawn_for(self, now: float) -> float:
        # Summed as in `charge`, so that rounding cannot make an emptied bucket look overdrawn.
        return max(self.full_at - (now + self.rate.burst * self.rate.every), 0)


@dataclass(slots=True, weakref_slot=True)
class _Account:
    data: _Credit
    work: _Credit
    held: _Memory = field(default_factory=_Memory)


class _Refusals:
    def __init__(self) -> None:
        self.by_address: TTLCache[str, _Credit] = until_refilled(REFUSALS, max_debt=MAX_PACE_SECONDS)


async def pace_refusals(services: Services, address: str, *, may_wait: bool) -> None:
    """Refusing is work too, so an address that does not slow down waits for its next refusal."""
    by_address, now = services.local(_Refusals).by_address, time.monotonic()
    credit = by_address[address] = by_address.get(address) or _Credit(REFUSALS)
    credit.charge(now, 1, MAX_PACE_SECONDS)
    if (wait := credit.overdrawn_for(now)) and may_wait:
        await asyncio.sleep(wait)


class _Accounts:
    """An account lasts while a `Budget` uses it, and until what was charged to it must have been regained."""

    def __init__(self) -> None:
        self._all = WeakValueDictionary[str, _Account]()
        self.charged: TTLCache[str, _Account] = until_refilled(
            USER_BUDGET, USER_WORK, ADDRESS_BUDGET, ADDRESS_WORK, max_debt=MAX_DEBT_SECONDS
        )

    def of(self, key: str, data: Rate, work: Rate) -> _Account:
        return self._all.get(key) or self._all.setdefault(key, _Account(_Credit(data), _Credit(work)))


def _pay(own: _Credit, shared: _Credit, units: float, max_debt: float) -> None:
    now = time.monotonic()
    if own is not shared:
        crowded = min(units * CROWDED_PRICE, own.rate.burst / 2) if shared.overdrawn_for(now) else 0
        own.charge(now, max(units, crowded), max_debt)
    shared.charge(now, units, max_debt)


class Budget:
    """What a caller may draw from this node in bytes and work. Make one for each use, and do not keep it.

    A token may name any user until it has been checked. Before that, and for those who have no login,
    pass `anonymous`: all such callers at one address share a budget, as deep as the address's own.
    """

    __slots__ = ("_address", "_key", "_own", "_services", "_shared")

    def __init__(self, services: Services, caller: Caller, *, anonymous: bool = False) -> None:
        accounts, token = services.local(_Accounts), None if anonymous else caller.token
        self._services = services
        self._address = f"{'users' if token else 'strangers'} at {caller.address}"
        self._key = token.user if token else self._address
        self._shared = accounts.of(self._address, ADDRESS_BUDGET, ADDRESS_WORK)
        self._own = accounts.of(token.user, USER_BUDGET, USER_WORK) if token else self._shared

    def charge(self, size: int) -> None:
        """Pay for bytes that were sent or handled. It never refuses."""
        if self._services.config.rate_limits:
            _pay(self._own.data, self._shared.data, size, MAX_DEBT_SECONDS)
            self._keep_accounts()

    def _keep_accounts(self) -> None:
        charged = self._services.local(_Accounts).charged
        charged[self._key], charged[self._address] = self._own, self._shared

    def check(self) -> None:
        """Refuse a caller who is overdrawn."""
        if wait := self._own.data.overdrawn_for(time.monotonic()):
            raise _overdrawn(wait)

    async def pace(self) -> None:
        """Make a caller who is overdrawn wait until they are not, or refuse if that would take long."""
        deadline = time.monotonic() + MAX_PACE_SECONDS
        while wait := self._own.data.overdrawn_for(now := time.monotonic()):
            if now + wait > deadline:
                raise _overdrawn(wait)
            await asyncio.sleep(wait)

    @contextmanager
    def holding(self, size: int, body: bytes = b"") -> Iterator[None]:
        """Count memory that is kept for as long as the caller likes, such as a reply that is not yet read.

        It refuses on entry if they hold too much already. Someone who holds nothing may always have a little.
        """
        own, address, node = self._own.held, self._shared.held, self._services.local(_Memory)
        cost, free = address.cost(size, body), MAX_HELD_BY_NODE - node.size - node.cost(size, body)
        too_much = own.size + size + len(body) > MAX_HELD_BY_USER or address.size + cost > free / 2
        if too_much and own.size + cost > _BYTES_OF_SOCKET and self._services.config.rate_limits:
            raise _overdrawn(1)
        with (
            node.counting(size, body),
            address.counting(size, body),
            nullcontext() if own is address else own.counting(size + len(body)),
        ):
            yield

    def hold_for_task(self, size: int) -> None:
        """`holding`, until the current task ends."""
        _until_task_ends(self.holding(size))

    def hold_reply(self, body: bytes) -> bytes:
        """`hold_for_task`, for a reply. Send the copy that it returns, which a whole class may be sharing."""
        body = self._services.local(_Memory).bodies.get(body, [body])[0]
        _until_task_ends(self.holding(min(len(body), _BYTES_OF_SOCKET), body))
        return body

    @asynccontextmanager
    async def turn(self, kind: str, *, timed: bool = True) -> AsyncIterator[None]:
        """Do heavy work of one kind in turn with others, and if it is `timed`, pay for the time.

        A user has one place in their address's queue, and an address one in the node's, so nobody gets ahead
        by asking more often or by making guests. Inside a turn, wait neither for the client nor for another.
        Time only delays the caller's next turn, and gets nothing refused: the node may be what was slow.
        """
        services = self._services
        if not services.config.rate_limits:
            yield
            return
        with self.holding(_BYTES_OF_WAITER):
            async with queued(services, f"{kind} for {self._key}", at_once=1):
                if wait := self._own.work.overdrawn_for(time.monotonic()):
                    await asyncio.sleep(wait)
                await self.pace()
                async with (
                    queued(services, f"{kind} from {self._address}", at_once=1),
                    queued(services, f"{kind} in turn", at_once=TURNS_AT_ONCE),
                ):
                    began = time.monotonic()
                    try:
                        yield
                    finally:
                        if timed and (seconds := time.monotonic() - began - FREE_SECONDS_OF_TURN) > 0:
                            charged = min(seconds, MAX_CHARGED_SECONDS_OF_TURN)
                            _pay(self._own.work, self._shared.work, charged, MAX_PACE_SECONDS)
                            self._keep_accounts()


def _until_task_ends(context: AbstractContextManager[None]) -> None:
    stack, task = ExitStack(), asyncio.current_task()
    assert task is not None
    stack.enter_context(context)
    task.add_done_callback(lambda _: stack.close())


def _overdrawn(wait: float) -> Refusal:
    return Refusal("rate.overdrawn", seconds=math.ceil(wait))
