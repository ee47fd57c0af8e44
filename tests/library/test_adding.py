"""Who may use the library, and its films on a playlist."""

import pytest

from realtime.access.store import login_under_lock
from realtime.engine.endpoints import _check_again
from realtime.features.accounts.store import change_user, may_use_library
from realtime.features.library import scanning
from tests.accounts.people import session, sign_in, sign_up
from tests.library.helpers import browse, fill
from tests.rooms.scenes import make_bot
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap

FILM = "Private folder/The.Film.2019.1080p.BluRay.x264-GRP.mkv"


@pytest.fixture
async def url(library):
    fill(library.films, FILM)
    return await library.url(FILM)


async def set_right(library, person, method):
    await library.admin.request(method, f"/api/admin/users/{person.id}/library")


async def succeeds(attempt):
    try:
        await attempt
    except ApiError as error:
        if error.reason != "library.not_allowed":
            raise
        return False
    return True


async def titles(person, room):
    return [item["title"] for item in (await person.data(room, "playlist"))["items"]]


async def test_a_film_gets_a_readable_title_and_shows_no_path(library, url):
    admin, room = library.admin, await library.admin.create_room()
    await admin.command(room, "playlist.add", url=url)
    await admin.command(room, "playlist.add_many", items=[{"url": url, "title": "Mine"}])
    m3u = f"/api/rooms/{room.id}/playlist/m3u"
    await admin.request("POST", m3u, data=await admin.request("GET", m3u) + url)
    assert await titles(admin, room) == ["The Film (2019)", "Mine"] * 2 + ["The Film (2019)"]
    shown = str(await admin.data(room, "playlist"))
    assert not any(word in shown for word in ("Private", "Films", "GRP"))
    with refused("not_found", "not in the library"):
        await admin.command(room, "playlist.add_many", items=[{"url": url}, {"url": "library:" + "0" * 24}])
    with refused("invalid"):
        await admin.command(room, "playlist.add", url="library:../a.mkv")
    assert len(await titles(admin, room)) == 5


@both_ways
async def test_owning_a_room_does_not_open_the_library(api, library, url, broken, monkeypatch):
    if broken:
        check = swap(monkeypatch, login_under_lock, lambda transaction, token, *_: check(transaction, token))
    host, room = await api.host(library.node)
    attempts = [
        host.command(room, "playlist.add", url=url),
        host.command(room, "playlist.add_many", items=[{"url": "https://example.org/a.mp4"}, {"url": url}]),
        host.request("POST", f"/api/rooms/{room.id}/playlist/m3u", data=url),
    ]
    assert [await succeeds(attempt) for attempt in attempts] == [broken] * 3
    assert not await succeeds(browse(host))


async def test_a_bot_never_has_it(library, url):
    room = await library.admin.create_room()
    bot = await make_bot(library.admin, room, "playlist.add")
    with refused("conflict", "bot"):
        await set_right(library, bot, "PUT")
    with refused("forbidden"):
        await bot.command(room, "playlist.add", url=url)
    with refused("forbidden"):
        await browse(bot)


async def test_an_administrator_gives_and_takes_it_and_that_is_recorded(api, library, start_node):
    nobody, database = api.anonymous(library.node), library.node.coordinator.database
    ann = await sign_up(nobody, "ann")
    assert (await session(ann))["library"] == "not_allowed"
    await set_right(library, ann, "PUT")
    assert (await session(await sign_in(nobody, "ann")))["library"] == "allowed"
    assert (await session(ann.on(await start_node())))["library"] == "none"
    assert await may_use_library(database, ann.id)
    await set_right(library, ann, "DELETE")
    assert not await may_use_library(database, ann.id)
    log = (await library.admin.request("GET", "/api/admin/audit"))["items"]
    assert [(each["actor"]["id"], each["action"], each["user"]["id"]) for each in log] == [
        (library.admin.id, action, ann.id) for action in ("deny-library", "allow-library")
    ]


@both_ways
async def test_losing_it_holds_at_once_on_another_node_with_the_bus_cut(
    api, silent_bus, library, url, start_node, broken, monkeypatch
):
    host, room = await api.host(await start_node(media=(library.films,)))
    await set_right(library, host, "PUT")
    assert await succeeds(browse(host))
    assert await succeeds(host.command(room, "playlist.add", url=url))
    if broken:  # The row changes, and its fence does not.
        statement = "UPDATE users SET library = false WHERE id = $1"
        swap(monkeypatch, change_user, lambda writing, user, **_: writing.connection.execute(statement, user))
    await set_right(library, host, "DELETE")
    assert await succeeds(browse(host)) == broken
    assert not await succeeds(host.command(room, "playlist.add", url=url))


@both_ways
async def test_a_listing_under_way_is_withheld_from_someone_who_lost_it(api, library, broken, monkeypatch):
    async def lose_and_open(*arguments):
        await set_right(library, guest, "DELETE")
        return await open_folder(*arguments)

    async def no_check(_):
        pass

    guest = await api.guest(library.node)
    await set_right(library, guest, "PUT")
    open_folder = swap(monkeypatch, scanning.open_folder, lose_and_open)
    if broken:
        swap(monkeypatch, _check_again, no_check)
    assert await succeeds(browse(guest)) == broken


async def test_a_title_is_changed_by_whoever_added_it_or_by_a_host(api, library):
    host, room = await api.host(library.node)
    ann, bob = [await api.member(library.node, room) for _ in range(2)]
    media = (await ann.command(room, "playlist.add", url="https://example.org/a.mp4"))["media"]
    socket = await bob.connect(room, "playback", "playlist")
    await ann.command(room, "playlist.rename", media=media, title="Ann's")
    await socket.state("playback", lambda data: data["item"]["title"] == "Ann's")
    with refused("forbidden"):
        await bob.command(room, "playlist.rename", media=media, title="Bob's")
    for title in (" ", "two\nlines"):
        with refused("invalid"):
            await ann.command(room, "playlist.rename", media=media, title=title)
    await host.command(room, "playlist.rename", media=media, title="Ours")
    await socket.state("playlist", lambda data: data["items"][0]["title"] == "Ours")
    trail = (await host.request("GET", f"/api/rooms/{room.id}/audit"))["items"]
    assert [each["actor"]["id"] for each in trail if each["action"] == "playlist.rename"] == [host.id]
