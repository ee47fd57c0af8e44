"""Which rooms take uploads, and the quotas and the disk that limit them."""

import asyncio
import contextlib
import errno
import os

import pytest

from realtime.features.uploads import disk, store
from realtime.files import GIB, MIB
from realtime.media.cache import RESERVED_BYTES
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.waiting import PATIENCE
from tests.uploads.sending import Sender, listed, parts_in, stored


def announce(client, room, *mebibytes):
    files = [{"name": "Film.mkv", "size": size * MIB, "fingerprint": "x"} for size in mebibytes]
    return client.command(room, "upload.start", files=files)


def check(client, room, mebibytes=1):
    return client.request("GET", f"/api/rooms/{room.id}/uploads/check?size={mebibytes * MIB}")


async def test_by_default_only_rooms_whose_owner_may_use_the_library_take_uploads(
    api, start_node, database_url, film
):
    node = await start_node()
    host, room = await api.host(node)
    member = await api.member(node, room)
    await sql(database_url, "UPDATE users SET library = true WHERE id = $1", member.id)
    for attempt in (check, announce):
        with refused("conflict", "letting its owner use the library"):
            await attempt(member, room, 1)

    await sql(database_url, "UPDATE users SET library = (id = $1)", host.id)
    sender = await Sender.start(member, room, film)
    await sender.send(3)
    await sql(database_url, "UPDATE users SET library = false")
    with refused("conflict", "takes no uploads"):
        await sender.send(4)


async def test_the_operator_can_ask_for_an_account_or_turn_uploads_off(api, start):
    host, room = await api.host(await start(uploaders="accounts"))
    with refused("conflict", "has no account"):
        await announce(host, room, 1)
    host = await host.sign_in("/api/accounts", username="ann", password="long enough")
    await announce(host, room, 1)
    with refused("conflict", "turned off"):
        await announce(host.on(await start(upload_quota=0)), room, 1)


async def test_quotas_count_what_is_promised_and_take_all_files_or_none(api, start):
    node = await start(room_upload_quota=10 / 1024, upload_quota=15 / 1024)
    (host, room), (other, elsewhere) = await api.host(node), await api.host(node)
    with refused("full", r"takes 11\.0 MiB, and the room has 10\.0 MiB left"):
        await announce(host, room, 5, 6)
    assert await listed(host, room) == []
    await announce(host, room, 4, 6)
    with refused("full", r"the server has 5\.0 MiB left"):
        await check(other, elsewhere, 6)
    await check(other, elsewhere, 5)


@both_ways
async def test_a_quota_that_is_raced_on_two_nodes_holds(api, start, monkeypatch, broken):
    nodes = [await start(upload_quota=10 / 1024) for _ in range(2)]
    hosts = [await api.host(node) for node in nodes]
    await announce(*hosts[0], 1)
    if broken:
        swap(monkeypatch, store.lock_quotas, lambda _: asyncio.sleep(0))
    both_counted = asyncio.Barrier(2)

    async def count_and_linger(*arguments):
        usage = await count(*arguments)
        with contextlib.suppress(TimeoutError):  # Under the lock, the other never gets this far meanwhile.
            await asyncio.wait_for(both_counted.wait(), PATIENCE if broken else 0.3)
        return usage

    count = swap(monkeypatch, store.usage, count_and_linger)
    outcomes = await asyncio.gather(*(announce(*host, 6) for host in hosts), return_exceptions=True)
    reasons = [outcome.reason for outcome in outcomes if isinstance(outcome, ApiError)]
    assert reasons == ([] if broken else ["upload.server_quota"])


async def test_the_last_of_the_disk_is_never_promised_or_taken(api, start, folder, film, monkeypatch):
    host, room = await api.host(await start())
    free = RESERVED_BYTES + 20 * MIB
    swap(monkeypatch, disk._free_at, lambda _: free)
    sender = await Sender.start(host, room, film)
    with refused("full", r"disk can spare 9\.0 MiB"):
        await announce(host, room, 10)

    await sender.send(2)
    free = RESERVED_BYTES + MIB - 1
    with refused("unavailable", "disk is full") as caught:
        await sender.send(3)
    assert caught.value.retryable
    assert parts_in(folder, sender.media).keys() == {2}
    free = 2 * GIB
    await sender.finish()
    assert stored(folder, sender.media) == film


@pytest.mark.parametrize(("code", "words"), [(errno.ENOSPC, "disk is full"), (errno.EIO, "Input/output")])
async def test_a_write_that_fails_loses_nothing(api, start, folder, film, monkeypatch, code, words):
    def fail(_):
        raise OSError(code, os.strerror(code))

    host, room = await api.host(await start())
    sender = await Sender.start(host, room, film)
    await sender.send(2)
    with monkeypatch.context() as patch, refused("unavailable", words):
        swap(patch, disk._sync, fail)
        await sender.send(3)
    assert [path.name for path in folder.rglob("*") if path.is_file()] == ["2"]
    await sender.send(3)
    assert parts_in(folder, sender.media) == {2: sender.part(2), 3: sender.part(3)}


async def test_an_upload_folder_that_cannot_be_used_is_named_as_the_cause(api, start, folder):
    folder.write_text("A file, not a folder")
    host, room = await api.host(await start())
    with refused("unavailable", "Not a directory. Its operator should check --upload-dir"):
        await announce(host, room, 1)
    assert await listed(host, room) == []
