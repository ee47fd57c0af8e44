"""When files are deleted, when they must not be, and nodes and databases that do not match the folder."""

import asyncio
import os
import shutil

import pytest
from structlog.testing import capture_logs

from realtime.errors import Refusal
from realtime.features.uploads import origin, upkeep
from realtime.files import MIB
from realtime.media.source import Span
from tests.support.api import refused
from tests.support.nodes import new_database, sql
from tests.uploads.sending import Sender, listed, parts_in, services_of, stored

LONG_AGO = "UPDATE uploads SET active_at = now() - interval '25 hours'"


async def do_upkeep(node):
    for job in (upkeep.remove_abandoned, upkeep.tend_folder, upkeep.look_for_strays):
        await job(services_of(node))


async def begun(client, room, film):
    sender = await Sender.start(client, room, film)
    await sender.send(3)
    return sender


@pytest.mark.parametrize(
    "how",
    [
        "playlist.remove",
        "playlist.clear",
        "room.delete",
        "DELETE FROM media WHERE room_id = $1",
        "UPDATE media SET url = 'https://example.org/a.mp4' WHERE room_id = $1",
        "DELETE FROM rooms WHERE id = $1",
    ],
)
async def test_an_upload_goes_with_its_item_or_room(api, start, folder, film, database_url, how):
    node = await start(upload_quota=25 / 1024)
    (host, room), (other, elsewhere) = await api.host(node), await api.host(node)
    going, staying = await begun(host, room, film), await begun(other, elsewhere, film)
    with refused("full"):
        await Sender.start(other, elsewhere, film)
    if " " in how:
        await sql(database_url, how, room.id)
    else:
        await host.command(room, how, **({"media": going.media} if how == "playlist.remove" else {}))
    await Sender.start(other, elsewhere, film)
    with refused("not_found"):
        await going.send(4)
    await do_upkeep(node)
    assert list(folder.glob(f"*/{going.media}")) == []
    assert parts_in(folder, staying.media)
    assert await sql(database_url, "SELECT FROM upload_deletions") == []


async def test_only_an_unfinished_upload_whose_uploader_has_gone_is_abandoned(
    api, start, folder, film, database_url
):
    node = await start()
    host, room = await api.host(node)
    member = await api.member(node, room)
    abandoned, whole = await begun(host, room, film), await begun(host, room, film)
    queued, active = await begun(member, room, film), await begun(member, room, film)
    await whole.finish()
    await sql(
        database_url, f"{LONG_AGO}, received = 0, finished = false"
    )  # As an older backup would have it.
    await active.needed()
    await do_upkeep(node)
    assert await listed(host, room) == [whole.media, queued.media, active.media]
    assert (parts_in(folder, abandoned.media), stored(folder, whole.media)) == ({}, film)


async def test_files_that_the_database_does_not_know_are_reported_and_kept(api, start, folder, film):
    node = await start()
    sender = await begun(*await api.host(node), film)
    [own] = folder.iterdir()
    shutil.copytree(own / sender.media, own / "newer")
    for name, age in (("fresh", 60), ("stale", 7200)):
        (piece := own / "incoming" / name).touch()
        os.utime(piece, (0, piece.stat().st_mtime - age))
    with capture_logs() as lines:
        await do_upkeep(node)
    assert [line["uploads"] for line in lines if "no item" in line["event"]] == [["newer"]]
    assert parts_in(folder, "newer")
    assert [path.name for path in (own / "incoming").iterdir()] == ["fresh"]


async def test_a_node_on_another_database_touches_nothing(api, start, folder, film, postgres, template):
    ours = await begun(*await api.host(await start()), film)
    stranger = await start(database_url=postgres.url(await new_database(postgres, template)), redis_url=None)
    host, room = await api.host(stranger)
    await begun(host, room, film)
    await host.command(room, "room.delete")
    await do_upkeep(stranger)
    assert parts_in(folder, ours.media) == {3: ours.part(3)}


async def test_a_node_with_another_folder_says_so_and_takes_serves_and_deletes_nothing(
    api, start, folder, film, tmp_path
):
    good, astray = await start(), await start(upload_dir=tmp_path / "other")
    host, room = await api.host(good)
    sender = await begun(host, room, film)
    with refused("unavailable", "does not see the upload folder"):
        await Sender.start(host.on(astray), room, film)
    with refused("not_found", "not in the server's upload folder"):
        await sender.on(astray).send(4)
    with pytest.raises(Refusal, match="not in the server's upload folder"):
        await origin.locate(services_of(astray), sender.media)

    await host.command(room, "playlist.clear")
    with capture_logs() as lines:
        await do_upkeep(astray)
    assert any("takes and serves no uploads" in line["event"] for line in lines)
    await do_upkeep(good)
    assert parts_in(folder, sender.media) == {}
    assert not (tmp_path / "other").exists()


async def test_without_its_folder_a_server_takes_new_uploads_and_the_old_can_come_back(
    api, start, folder, film, database_url, tmp_path
):
    node = await start(upload_quota=12 / 1024)
    host, room = await api.host(node)
    old = await begun(host, room, film)
    folder.rename(tmp_path / "away")
    await sql(database_url, LONG_AGO)
    await do_upkeep(node)
    await sql(database_url, "UPDATE upload_folder SET seen_at = now() - interval '1 minute'")
    new = await begun(host, room, film)
    assert await listed(host, room) == [old.media, new.media]

    shutil.copytree(tmp_path / "away", folder, dirs_exist_ok=True)
    await old.finish()
    assert stored(folder, old.media) == film


async def test_a_part_that_was_lost_can_be_sent_again(api, start, folder, film, database_url):
    node = await start()
    host, room = await api.host(node)
    sender = await begun(host, room, film)
    await sender.finish()
    socket = await host.connect(room, "uploads")
    next(folder.glob(f"*/{sender.media}/5")).unlink()
    waiting = asyncio.create_task(origin.wait_for(services_of(node), sender.media, Span(5 * MIB, 6 * MIB)))
    await socket.state("uploads", lambda data: data["unfinished"])
    await sql(database_url, LONG_AGO)
    await do_upkeep(node)
    assert await sender.needed() == [5]
    await sender.send(5)
    await waiting
    await socket.state("uploads", lambda data: not data["unfinished"])

    # The uploader may be the first to notice.
    next(folder.glob(f"*/{sender.media}/4")).unlink()
    assert await sender.needed() == [4]
    await socket.state("uploads", lambda data: data["unfinished"])
