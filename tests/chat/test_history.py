from realtime.features.chat import history, upkeep
from tests.chat.helpers import assert_whole_chain, kinds, messages, page, post, replayed, seeks
from tests.support.api import refused


async def test_pages_reach_every_message_once_and_notes_crowd_none_out(start_node, api):
    node = await start_node()
    host, room = await api.host(node)
    await post(node, room, messages(180) + seeks(300) + messages(50, 180) + seeks(20))

    socket = await replayed(host, room)
    assert socket.texts == [f"m{n}" for n in range(130, 230)]
    assert socket.of("event") == (await replayed(host, room, after=0)).of("event")[130:]
    assert len((await page(host, room))["items"]) == history.MAX_PAGE_MESSAGES + history.MAX_PAGE_NOTES
    await host.command(room, "chat.send", text="live")
    await socket.hear("live")
    assert_whole_chain(socket)
    assert len((await host.data(room, "chat"))["items"]) == history.MAX_PAGE_MESSAGES

    texts, reply = [], {"more": True, "items": socket.of("event")}
    while reply["more"]:
        reply = await page(host, room, before=reply["items"][0]["seq"], limit=65)
        assert reply["items"]
        texts[:0] = [item["data"]["text"] for item in reply["items"]]
    assert texts == [f"m{n}" for n in range(130)]

    resumed = await replayed(host, room, after=socket.of("event")[0]["seq"])
    assert not resumed.of("reset")
    assert kinds(resumed).count("playback") == 320
    assert_whole_chain(resumed)


async def test_recent_history_has_few_of_the_notes_before_its_first_message(start_node, api):
    node = await start_node()
    host, room = await api.host(node)
    await post(node, room, seeks(300) + messages(2))
    assert kinds(await replayed(host, room)) == ["playback"] * history.MAX_PAGE_NOTES + ["message"] * 2


async def test_pruning_keeps_the_newest_of_each_sort_and_leaves_idle_rooms_alone(
    start_node, api, monkeypatch
):
    node = await start_node()
    host, room = await api.host(node)
    idle = await host.create_room()
    await post(node, idle, messages(40))
    await post(node, room, messages(50) + seeks(200) + messages(5, 50))
    before = await replayed(host, room, after=0)
    seqs = [frame["seq"] for frame in before.of("event")]

    for name, value in {"MAX_MESSAGES": 30, "MAX_NOTES": 10, "_PRUNE_BATCH": 7}.items():
        monkeypatch.setattr(upkeep, name, value)
    await upkeep.prune(node.node.engine.services)

    assert len((await page(host, idle))["items"]) == 40
    after = await replayed(host, room)
    assert after.texts == [f"m{n}" for n in range(25, 55)]
    assert kinds(after).count("playback") == 10
    assert_whole_chain(after)
    # Before the oldest message; at a message whose following notes are gone; past the end.
    for cursor in (seqs[0], seqs[45], seqs[-1] + 1):
        stale = await replayed(host, room, after=cursor)
        assert stale.of("reset")
        assert stale.texts == after.texts
    fresh = await replayed(host, room, after=seqs[-3])
    assert (fresh.of("reset"), fresh.texts) == ([], ["m53", "m54"])


async def test_history_is_only_for_those_who_may_read_it(cluster, api):
    host, room = await api.host(cluster.a)
    guest = await api.member(cluster.b, room)
    assert await page(guest, room) == {"items": [], "more": False}
    for query in ({"limit": 0}, {"limit": 101}, {"before": -1}, {"before": "x"}, {"befor": 1}):
        with refused("invalid"):
            await page(guest, room, **query)
    await host.command(room, "member.permissions", user=guest.id, grant=[], revoke=["chat.read"])
    with refused("forbidden"):
        await page(guest, room)
    with refused("not_found"):
        await page(await api.guest(cluster.b), room)


async def test_any_text_comes_back_as_it_was_sent(cluster, api):
    host, room = await api.host(cluster.a)
    live = await host.on(cluster.b).connect(room, "chat")
    texts = [
        "<img src=x onerror=alert(1)>",
        "'; DROP TABLE x; --",
        "\\u0000 \\",
        "مرحبا \u202e 你好 👩‍👩‍👧",
        "a\r\nb",
    ]
    texts.append("𠮷" * 4000)
    for text in texts:
        await host.command(room, "chat.send", text=text)
    await live.hear(texts[-1])
    assert live.texts == (await replayed(host, room)).texts == texts
    assert [item["data"]["text"] for item in (await page(host, room))["items"]] == texts
