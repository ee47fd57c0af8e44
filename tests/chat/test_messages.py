"""What a message carries besides its text, and who is typing."""

import json

from realtime.features.chat import signals
from tests.accounts.test_merged_guests import merged
from tests.chat.helpers import page
from tests.rooms.scenes import make_bot
from tests.support.api import refused
from tests.support.waiting import until


async def test_only_hosts_and_bots_are_marked_and_a_plain_message_has_nothing_more(cluster, api):
    host, room = await api.host(cluster.a)
    ann, bot = await api.member(cluster.b, room), await make_bot(host, room, "chat.send")
    await ann.command(room, "chat.send", text="Plain", mentions=[])
    await host.command(room, "member.role", user=ann.id, role="moderator")
    for person in (ann, host, bot):
        await person.command(room, "chat.send", text="Hello")
    plain, *others = (await host.data(room, "chat"))["items"]
    assert plain.keys() == {"kind", "id", "user", "text", "at"}
    assert [{key: each[key] for key in each.keys() - plain.keys()} for each in others] == [
        {"role": "moderator"},
        {"role": "owner"},
        {"bot": True},
    ]


async def test_replies_and_mentions_name_only_what_is_in_the_room(cluster, api):
    (host, room), (stranger, elsewhere) = await api.host(cluster.a), await api.host(cluster.a)
    ann, gone, guest = [await api.member(cluster.b, room, name) for name in ("Ann", "Gone", "Guest")]
    account = await merged(api, cluster.a, guest)
    await gone.command(room, "member.leave")
    asked = (await host.command(room, "chat.send", text="Regrettable"))["id"]
    foreign = (await stranger.command(elsewhere, "chat.send", text="Elsewhere"))["id"]
    for fields in ({"reply_to": foreign}, {"mentions": [host.id, stranger.id]}, {"mentions": ["nobody"]}):
        with refused("not_found"):
            await ann.command(room, "chat.send", text="Hello", **fields)
    with refused("invalid", "media"):
        await ann.command(room, "chat.send", text="Hello", media="https://spam.example")
    with refused("too_large", "at most 10"):
        await ann.command(room, "chat.send", text="Hello", mentions=[host.id] * 11)

    mentions = [host.id, gone.id, guest.id, host.id]
    await ann.command(room, "chat.send", text="Yes", reply_to=asked, mentions=mentions)
    await host.command(room, "chat.delete", message=asked)
    await ann.command(room, "chat.send", text="Late", reply_to=asked, mentions=[gone.id])
    first, reply, _, late = items = (await page(ann, room))["items"]
    assert reply["data"]["reply_to"] == late["data"]["reply_to"] == {"id": asked, "seq": first["seq"]}
    assert reply["data"]["mentions"] == [host.id, account.id]
    assert "mentions" not in late["data"]
    assert "Regrettable" not in json.dumps(items)


async def test_typing_reaches_readers_of_the_chat_but_not_in_a_large_room(start_node, api, monkeypatch):
    monkeypatch.setattr(signals, "MAX_MEMBERS_FOR_TYPING", 3)
    a, b = await start_node(), await start_node()
    host, room = await api.host(a)
    ann, bob = [await api.member(b, room, name) for name in ("Ann", "Bob")]
    typist = await ann.connect(room)
    reader, other = await host.connect(room, "typing", "reactions"), await bob.connect(room, "typing")
    await host.command(room, "member.permissions", user=bob.id, revoke=["chat.read"])

    async def is_heard():  # A signal may be lost.
        await typist.call("chat.typing")
        return reader.of("signal", "typing")

    assert (await until(is_heard))[0]["data"] == {"user": {"id": ann.id, "name": "Ann"}}
    await other.wait(lambda: other.of("ended"))
    assert not other.of("signal")

    last = await (await api.member(b, room, "Last")).connect(room)
    await last.call("chat.typing")

    async def is_followed():
        await last.call("chat.react", reaction="wow")
        return reader.of("signal", "reactions")

    await until(is_followed)
    assert {frame["data"]["user"]["name"] for frame in reader.of("signal", "typing")} == {"Ann"}
