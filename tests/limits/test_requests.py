"""Requests that are within the rates, but costly."""

import asyncio
import secrets
from contextlib import AsyncExitStack
from ipaddress import ip_network
from types import SimpleNamespace

from consistency import Rate
from realtime.access import passwords
from realtime.app import FEATURES
from realtime.engine import budgets, long_requests
from realtime.engine.budgets import Budget
from realtime.engine.feature import Feature
from realtime.engine.services import Caller
from realtime.features.accounts import sessions
from realtime.transports.http import callers, discarding
from tests.support.api import refused
from tests.support.mutation import both_ways, swap
from tests.support.waiting import until
from tests.transports.test_unread_replies import asking, large


async def test_a_long_request_works_and_a_tangled_one_is_refused_with_its_id(start_node, api):
    host, room = await api.host(await start_node(rate_limits=True))
    socket = await host.connect(room)
    items = [{"url": f"https://example.org/{n}.mp4", "title": f"Film {n}"} for n in range(500)]
    for send in (socket.call, lambda *name, **fields: host.command(room, *name, **fields)):
        assert len((await send("playlist.add_many", items=items))["media"]) == 500
        with refused("too_large", "10000 values") as caught:
            await send("playlist.add", id="mine", url=[[0] * 100] * 100)
        assert caught.value.body["id"] == "mine"


@both_ways
async def test_an_address_that_ignores_its_limit_waits_for_its_refusals(start_node, api, broken, monkeypatch):
    monkeypatch.setattr(budgets, "REFUSALS", Rate("refusals", burst=1, every=3600))
    monkeypatch.setattr(budgets, "MAX_PACE_SECONDS", 3600)
    waits, real_sleep = [], asyncio.sleep
    noting = {"sleep": lambda seconds: waits.append(seconds) or real_sleep(0)}
    if broken:
        swap(monkeypatch, budgets.pace_refusals, lambda *_, **__: real_sleep(0))
    node = await start_node(rate_limits=True, trusted_proxies=(ip_network("127.0.0.1"),))
    guest = await api.guest(node)
    monkeypatch.setattr(callers, "REQUESTS", Rate("no requests", burst=0, every=1))
    monkeypatch.setattr(budgets, "asyncio", SimpleNamespace(**vars(asyncio) | noting))
    for address in ("203.0.113.1", "203.0.113.2", "203.0.113.1"):
        with refused("rate_limited"):
            await guest.request("GET", "/api/users/me/rooms", headers={"X-Forwarded-For": address})
    # A long body counts against everyone's memory until its request ends, so that one must not wait.
    monkeypatch.setattr(sessions, "NEW_USERS", Rate("one guest", burst=1, every=3600))
    padded = b'{"name": "Ann"}' + b" " * 4 * long_requests.SHORT_BYTES
    stranger, headers = api.anonymous(node), {"X-Forwarded-For": "203.0.113.1"}
    await api.anonymous(node).request("POST", "/api/guests", {"name": "Bo"}, headers=headers)
    with refused("rate_limited"):
        await stranger.request("POST", "/api/guests", data=padded, headers=headers)
    assert [wait > 3000 for wait in waits] == ([] if broken else [True])


async def test_bodies_that_are_left_unfinished_are_bounded(start_node, api, monkeypatch):
    monkeypatch.setattr(budgets, "MAX_HELD_BY_USER", 250_000)
    node = await start_node(rate_limits=True)
    strangers = Budget(node.node.engine.services, Caller(None, "", "127.0.0.1"))._own
    _, writer = await asyncio.open_connection("127.0.0.1", node.node.port)
    writer.write(
        b"POST /api/guests HTTP/1.1\r\nHost: here\r\nContent-Length: 200000\r\n\r\n" + b" " * 100_000
    )
    await until(lambda: strangers.held.size)
    padded = b'{"name": "Ann"}' + b" " * 4 * long_requests.SHORT_BYTES
    with refused("rate_limited"):
        await api.anonymous(node).request("POST", "/api/guests", data=padded)
    await api.guest(node)
    writer.close()
    await writer.wait_closed()
    await until(lambda: not strangers.held.size)
    await api.anonymous(node).request("POST", "/api/guests", data=padded)


async def test_a_class_on_a_slow_link_all_get_the_same_large_reply(start_node, api):
    node = await start_node([*FEATURES, Feature(endpoints=[large])], rate_limits=True)
    async with AsyncExitStack() as unread:
        for _ in range(6):
            _, status = await unread.enter_async_context(asking(node, await api.guest(node), "/api/large"))
            assert status == 200


async def test_a_refused_body_is_answered_at_once_and_discarded_slowly(start_node, monkeypatch):
    paused = []

    async def pause(seconds):
        paused.append(seconds)

    monkeypatch.setattr(discarding, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": pause}))
    reader, writer = await asyncio.open_connection("127.0.0.1", (await start_node()).node.port)
    writer.write(b"POST /api/guests HTTP/1.1\r\nHost: here\r\nContent-Length: 1000000\r\n\r\n")
    assert b" 413 " in await reader.readline()
    writer.write(b" " * 1_000_000 + b"GET /healthz HTTP/1.1\r\nHost: here\r\n\r\n")
    await reader.readuntil(b"alive")
    assert 500_000 < round(sum(paused) * discarding.BYTES_A_SECOND) <= 1_000_000
    writer.close()
    await writer.wait_closed()


@both_ways
async def test_hashing_room_passwords_cannot_take_the_connections(start_node, api, monkeypatch, broken):
    node = await start_node(rate_limits=not broken)
    hosts = [await api.host(node) for _ in range(4)]
    hashing, most = set(), 0

    async def slow_hash(password):
        nonlocal most
        hashing.add(password)
        most = max(most, len(hashing))
        await (until(lambda: most > 1) if broken else asyncio.sleep(0.05))
        hashing.remove(password)
        return "a hash"

    swap(monkeypatch, passwords.hash_password_under_lock, slow_hash)
    await asyncio.gather(
        *(host.create_room(password=secrets.token_hex()) for host, _ in hosts[:2]),
        *(h.command(room, "settings.update", settings={"password": room.id}) for h, room in hosts[2:]),
    )
    assert (most > 1) == broken
