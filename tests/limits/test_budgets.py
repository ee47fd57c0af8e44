"""Budgets and turns, on a clock that the test moves."""

import asyncio
import contextlib
import gc
import sys
from types import SimpleNamespace

import pytest

from realtime.access.tokens import Token
from realtime.config import Config
from realtime.engine import budgets, limits
from realtime.engine.activity import Activity
from realtime.engine.budgets import Budget
from realtime.engine.services import Caller, Services
from realtime.errors import Refusal
from realtime.files import MIB
from tests.support.api import refused

USER_BYTES = budgets.USER_BUDGET.burst


def overdrawn():
    return pytest.raises(Refusal, match="too much data or work")


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)

    async def sleep(seconds):
        clock.now += seconds
        await asyncio.sleep(0)

    for module in (budgets, limits):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(budgets, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    return clock


@pytest.fixture
def budget(clock):
    services = Services(Config(), None, None)

    def of(user, address="school", **options):
        return Budget(services, Caller(Token.new(user), "", address), **options)

    return of


async def test_someone_who_is_overdrawn_is_slowed_then_refused_and_recovers(budget, clock):
    budget("ann").charge(USER_BYTES)
    budget("ann").check()
    budget("ann").charge(4 * MIB)
    await budget("ann").pace()
    assert clock.now == 1002
    budget("ann").charge(32 * MIB)
    with overdrawn() as caught:
        await budget("ann").pace()
    assert (caught.value.retryable, caught.value.params) == (True, {"seconds": 16})
    budget("ben").check()
    budget("ann").charge(10**12)
    clock.now += budgets.MAX_DEBT_SECONDS
    budget("ann").check()


def test_what_is_held_or_charged_late_still_counts_after_idle_accounts_are_forgotten(budget, clock):
    slow = budget("ben")
    with budget("ann").holding(budgets.MAX_HELD_BY_USER):
        clock.now += 3600
        budget("dan").charge(1)
        with overdrawn(), budget("ann").holding(1):
            pass
    slow.charge(10**12)
    del slow
    clock.now += budgets.MAX_DEBT_SECONDS - 1
    with overdrawn():
        budget("ben").check()


async def test_a_nodes_memory_does_not_grow_with_the_people_who_have_gone(clock):
    async def nothing(*_):
        return 0

    services, activity = Services(Config(), None, SimpleNamespace(spend=nothing)), Activity()

    async def blocks_after_visits(numbers):
        for number in numbers:
            clock.now += 1
            user, address = f"user{number}", f"address{number}"
            Budget(services, Caller(Token.new(user), "", address)).charge(1000)
            await budgets.pace_refusals(services, address, may_wait=True)
            limits.spend_here(services, limits.COMMANDS, user)
            await limits.spend_prepaid(services, limits.COMMANDS, user)
            activity.note(user)
            await activity.write(SimpleNamespace(fetch=nothing), clock.now)
        gc.collect()
        return sys.getallocatedblocks()

    # All within one hour. Anything kept for each visitor would be at least 2,000 blocks.
    before = await blocks_after_visits(range(300))
    assert await blocks_after_visits(range(300, 2300)) - before < 500


def test_new_guests_gain_little_and_their_classmates_lose_nothing(budget):
    def drain(user):
        drawn = 0
        with contextlib.suppress(Refusal):
            while drawn < 1000:
                budget(user).check()
                budget(user).charge(MIB)
                drawn += 1
        return drawn

    drawn = [drain(f"guest{number}") for number in range(20)]
    assert (drawn[0], drawn[-1]) == (65, 5)
    budget("pupil").charge(2 * MIB)
    budget("pupil").check()
    budget("pupil").charge(8 * MIB)
    budget("pupil").check()
    budget("stranger", anonymous=True).check()
    budget("neighbour", "home").charge(USER_BYTES)
    budget("neighbour", "home").check()


def test_a_token_that_was_not_checked_cannot_spend_its_users_budget(budget):
    budget("ann", anonymous=True).charge(10**12)
    with overdrawn():
        budget("anyone", anonymous=True).check()
    budget("ann").charge(USER_BYTES)
    budget("ann").check()


def test_what_is_held_is_bounded_for_a_user_and_an_address_until_it_is_let_go(budget):
    def hold(user, size):
        return budget(user).holding(size)

    most = budgets.MAX_HELD_BY_USER
    with hold("ann", most):
        with overdrawn(), hold("ann", 1):
            pass
        with hold("ben", most):
            with overdrawn(), hold("dan", MIB):
                pass
            with hold("dan", 1000), budget("eve", "home").holding(most):
                pass
    with hold("ann", most):
        pass


def test_what_is_held_is_bounded_for_the_node_and_a_few_addresses_cannot_take_it_all(budget):
    def fill(stack, address):
        held = 0
        for guest in range(4):
            with contextlib.suppress(Refusal):
                while True:
                    stack.enter_context(budget(f"{address}:{guest}", address).holding(MIB))
                    held += 1
        return held

    with contextlib.ExitStack() as stack:
        held = [fill(stack, address) for address in "abcd"]
        with budget("ann", "home").holding(4 * MIB):
            pass
        held += [fill(stack, str(address)) for address in range(100)]
        assert held[0] == 32
        assert sum(held) * MIB <= budgets.MAX_HELD_BY_NODE
        with budget("ann", "home").holding(1000):
            pass
    with contextlib.ExitStack() as stack:
        assert fill(stack, "a") == 32


async def test_a_class_that_waits_for_the_same_reply_holds_one_copy(budget):
    sent = asyncio.Event()

    async def fetch(pupil, body):
        body = budget(pupil).hold_reply(body)
        await sent.wait()
        return id(body)

    async def fetch_all(bodies):
        sent.clear()
        tasks = [asyncio.create_task(fetch(f"pupil{n}", body)) for n, body in enumerate(bodies)]
        await asyncio.sleep(0)
        sent.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    assert len(set(await fetch_all([bytes(MIB // 4) for _ in range(200)]))) == 1
    different = await fetch_all([bytes([n]) * MIB for n in range(40)])
    assert sum(isinstance(result, Refusal) for result in different) == 10


async def test_asking_more_often_or_as_more_guests_gets_nobody_ahead(budget):
    order, inside = [], []

    async def work(user, address):
        async with budget(user, address).turn("work"):
            inside.append(address)
            order.append(user)
            assert len(inside) == len(set(inside)) <= budgets.TURNS_AT_ONCE
            for _ in range(5):
                await asyncio.sleep(0)
            inside.remove(address)

    greedy = [work("greedy", "school") for _ in range(20)]
    guests = [work(f"guest{number}", "cafe") for number in range(20)]
    await asyncio.gather(*greedy, *guests, work("classmate", "school"), work("neighbour", "home"))
    assert {"classmate", "neighbour"} <= set(order[:5])


async def test_only_so_many_of_a_users_requests_wait_for_a_turn(budget):
    async def work():
        async with budget("ann").turn("work"):
            await asyncio.sleep(0)

    results = await asyncio.gather(*(work() for _ in range(600)), return_exceptions=True)
    assert results.count(None) == 512
    await work()


async def test_slow_turns_slow_their_caller_but_never_get_them_refused(budget, clock):
    for _ in range(100):
        async with budget("ann").turn("work"):
            clock.now += 0.3
    assert clock.now > 1300


async def test_a_class_on_a_slow_node_is_delayed_a_little_and_refused_nothing(budget, clock):
    async def read_history(pupil):
        asked = clock.now
        async with budget(pupil).turn("history"):
            assert clock.now - asked <= budgets.MAX_PACE_SECONDS
            clock.now += 0.3
        budget(pupil).check()

    for number in range(200):
        await read_history(f"pupil{number}")
    for _ in range(10):
        await read_history("pupil0")


async def test_a_long_loop_lets_others_run(monkeypatch):
    monkeypatch.setattr(limits, "_SLICE_SECONDS", -1)
    seen = []
    asyncio.get_running_loop().call_soon(seen.append, "other")
    async for item in limits.in_slices("ab"):
        seen.append(item)
    assert seen == ["a", "other", "b"]


async def test_a_host_who_is_overdrawn_can_still_pause_and_moderate(start_node, api):
    node = await start_node(rate_limits=True)
    host, room = await api.host(node)
    guest, socket = await api.member(node, room), await host.connect(room)
    added = await socket.call("playlist.add", url="https://example.org/a.mp4")
    Budget(node.node.engine.services, Caller(Token.parse(host.token), "", "elsewhere")).charge(10**12)
    with refused("rate_limited", "too much data or work"):
        await socket.call("playlist.shuffle")
    await guest.command(room, "playlist.add", url="https://example.org/b.mp4")
    await socket.call("playback.pause", media=added["media"])
    await socket.call("member.kick", user=guest.id)
