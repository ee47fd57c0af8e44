"""The front page says what is on and how many are watching, to those who could see it anyway."""

from realtime.features.rooms import listings
from tests.rooms.scenes import another_invite, make_bot
from tests.support.mutation import swap

PAUSED = {"title": "The Lighthouse", "playing": False}


async def put_on(host, room):
    await host.command(room, "playlist.add", url="https://example.org/film.mp4", title=PAUSED["title"])


async def listed(client, path="/api/rooms"):
    items = (await client.request("GET", path))["items"]
    return [(room["name"], room["watching"], room["showing"]) for room in items]


async def test_the_lists_show_titles_only_to_those_who_may_walk_in(api, start_node, monkeypatch):
    monkeypatch.setattr(listings, "LISTING_AGE", 0)
    node = await start_node()
    host = await api.guest(node, "Host")
    ways_in = {
        "Open": {},
        "Password": {"password": "open sesame"},
        "Approval": {"approval": True},
        "Idle": {},
    }
    rooms = {
        name: await host.create_room(name, join_policy="open", listed=True, **settings)
        for name, settings in ways_in.items()
    }
    rooms["Private"] = await host.create_room("Private", listed=True)
    for name in ("Open", "Password", "Approval", "Private"):
        await put_on(host, rooms[name])
    guest = await api.member(node, rooms["Open"])
    for client, name, count in ((host, "Open", 1), (guest, "Open", 2), (host, "Password", 1)):
        socket = await client.connect(rooms[name], "presence")
        await socket.state("presence", lambda data, count=count: data["count"] == count)

    others = [("Password", 1, None), ("Idle", 0, None), ("Approval", 0, None)]
    assert await listed(api.anonymous(node)) == [("Open", 2, PAUSED), *others]
    assert await listed(await make_bot(host, rooms["Private"])) == [("Open", 2, None), *others]
    assert await listed(host, "/api/users/me/rooms") == [
        ("Open", 2, PAUSED),
        ("Password", 1, PAUSED),
        ("Private", 0, PAUSED),
        ("Idle", 0, None),
        ("Approval", 0, PAUSED),
    ]

    await guest.join(await another_invite(host, rooms["Private"], approval=True))
    await host.command(rooms["Open"], "member.permissions", user=guest.id, revoke=["members.read"])
    assert await listed(guest, "/api/users/me/rooms") == [("Private", None, None), ("Open", None, PAUSED)]
    await host.command(rooms["Open"], "member.kick", user=guest.id, guard=False)
    await guest.join(rooms["Open"])
    assert await listed(guest) == others
    assert await listed(guest, "/api/users/me/rooms") == [("", None, None), ("Private", None, None)]


async def test_a_title_from_after_the_room_was_closed_is_not_shown(api, start_node, monkeypatch):
    node = await start_node()
    host, room = await api.host(node, join_policy="open", listed=True)
    guest = await api.member(node, room)
    meanwhile = [("settings.update", {"settings": {"approval": True}}), ("member.ban", {"user": guest.id})]

    async def close_first(*arguments):
        name, fields = meanwhile.pop(0)
        await host.command(room, name, **fields)
        await put_on(host, room)
        found = await find(*arguments)
        assert found
        return found

    find = swap(monkeypatch, listings.find_showing, close_first)
    monkeypatch.setattr(listings, "LISTING_AGE", 3600)
    for _ in range(3):  # Callers share one load.
        assert await listed(api.anonymous(node)) == [("Film night", 0, None)]
    assert len(meanwhile) == 1
    assert await listed(guest, "/api/users/me/rooms") == []
