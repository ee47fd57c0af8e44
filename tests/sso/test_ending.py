"""The provider's logout keeps the Sealed promise, and nothing that it let in lasts for ever."""

import asyncio

import pytest

from realtime.features.sso import ending, store
from tests.accounts.people import session
from tests.rooms.scenes import make_bot
from tests.sso.realms import post_logout
from tests.support.api import ApiError, refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import sql
from tests.support.protections import change_users_without_their_rooms, do_nothing
from tests.support.servers import free_port


async def is_in(client):
    return (await session(client))["user"] is not None


@both_ways
async def test_a_logout_is_sealed_on_a_node_that_hears_nothing(
    api, start_node, realm, silent_bus, monkeypatch, broken
):
    settings = realm.settings() | {"syncplay_plain_text": True}
    a, b = await start_node(**realm.settings()), await start_node(**settings, syncplay_port=free_port())
    await realm.register(logout_at=a.url)
    if broken:
        change_users_without_their_rooms(monkeypatch)
    ann, elsewhere = [await realm.sign_in(api.anonymous(b), "ann", window) for window in ("school", "home")]
    room = await ann.create_room()
    speaker = await api.member(a, room)
    socket, witness = await ann.connect(room, "chat"), await elsewhere.connect(room, "chat")
    player = await ann.connect(room, "chat", transport="syncplay")
    await ann.read(room, "chat")

    await realm.sign_out("school")
    with refused("unauthenticated"):
        await ann.read(room, "chat")
    with refused("unauthenticated"):
        await ann.command(room, "chat.send", text="let me in")
    await speaker.command(room, "chat.send", text="secret")
    await witness.hear("secret")
    if broken:
        await socket.hear("secret")
        return
    assert (await socket.closed(), socket.texts) == (4401, [])
    assert (bool(await player.closed()), player.texts) == (True, [])
    assert (await elsewhere.request("GET", f"/api/rooms/{room.id}/player-keys"))["items"] == []


async def test_only_a_true_logout_ends_logins_and_a_replay_ends_no_more(api, start_node, realm):
    node = await start_node(**realm.settings())
    await realm.register(logout_at=node.url, backchannel_logout_session_required=False)
    nobody = api.anonymous(node)
    logins = [await realm.sign_in(nobody, *each) for each in (("ann", "school"), ("ann", "home"), ("bob",))]
    forgeries = [
        {"signer": "second"},
        {"events": None},
        {"events": {"another": {}}},
        {"nonce": "n"},
        {"jti": None},
        {"sub": None},
        {"aud": "another"},
        {"iss": "https://other.test"},
        {"iat": 1},
        {"exp": 1},
    ]
    id_token = (await realm.set())["issued"][0]
    for token in ["", "é.é.é", id_token, *(realm.logout_token(**{"sub": "ann"} | f) for f in forgeries)]:
        with refused("invalid"):
            await post_logout(nobody, token)
    assert [await is_in(each) for each in logins] == [True, True, True]

    await realm.sign_out("school")  # It names only the subject.
    assert [await is_in(each) for each in logins] == [False, False, True]

    await post_logout(nobody, token := realm.logout_token(sub="bob"))
    bob_again = await realm.sign_in(nobody, "bob")
    await post_logout(nobody, token)
    assert (await is_in(logins[2]), await is_in(bob_again)) == (False, True)


@both_ways
async def test_a_logout_that_races_a_sign_in_leaves_no_login(
    api, start_node, realm, database_url, monkeypatch, broken
):
    a, b = [api.anonymous(await start_node(**realm.settings())) for _ in range(2)]
    overtaken = await realm.trip(a, "ann")
    await post_logout(b, realm.logout_token(sub="ann"))
    with monkeypatch.context() as patch:
        if broken:
            swap(patch, store.require_not_logged_out, do_nothing)
            assert await is_in(await a.sign_in("/api/sso/sessions", **overtaken))
        else:
            with refused("conflict", "signed you out"):
                await a.sign_in("/api/sso/sessions", **overtaken)

    # This one comes after the sign-in has looked for logouts, and before it commits.
    logouts = []

    async def is_done_or_waiting():
        waiting = await sql(
            database_url,
            "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'",
        )
        return logouts[0].done() or (waiting and not broken)  # If broken, only a job can be waiting.

    async def meet_a_logout(*arguments):
        await add_session(*arguments)
        if not logouts:
            logouts.append(asyncio.create_task(post_logout(b, realm.logout_token(sub="bob"))))
            while not await is_done_or_waiting():
                await asyncio.sleep(0.01)

    add_session = swap(monkeypatch, store.add_session, meet_a_logout)
    if broken:
        swap(monkeypatch, store.locks_for, lambda party: [store._PARTY(str(id(party)))])
    bob = await realm.sign_in(a, "bob")
    await logouts[0]
    assert await is_in(bob) == broken


async def test_logins_keys_and_bots_end_without_a_logout(api, start_node, realm, database_url):
    node = await start_node(**realm.settings(), sso_login_hours=2)
    nobody, engine = api.anonymous(node), node.node.engine
    ann = await realm.sign_in(nobody, "ann")
    room = await ann.create_room()
    await ann.command(room, "player_key.create")
    lives = "SELECT round(extract(epoch FROM expires_at - created_at) / 3600) FROM logins"
    assert [hours for [hours] in await sql(database_url, lives)] == [2, 2]
    bot, socket = await make_bot(ann, room, "chat.read"), await ann.connect(room)

    with pytest.MonkeyPatch.context() as patch:
        later = node.coordinator.now() + 2 * 3600
        await engine.close_expired()
        await socket.call("time")
        patch.setattr(node.coordinator, "now", lambda: later)
        await engine.close_expired()
        assert (await socket.closed(), await is_in(ann)) == (4401, False)
    await sql(database_url, "UPDATE logins SET expires_at = now() WHERE user_id = $1", ann.id)
    await realm.sign_in(nobody, "ann")
    assert len(await sql(database_url, "SELECT FROM logins WHERE user_id = $1", ann.id)) == 1

    await post_logout(nobody, realm.logout_token(sid="unknown"))
    remembered = "SELECT FROM sso_logouts UNION ALL SELECT FROM sso_used_attempts"
    await ending.tidy(engine.services)
    await bot.read(room, "chat")
    assert len(await sql(database_url, remembered)) == 3
    for table, column in (("identities", "signed_in_at"), ("logouts", "at"), ("used_attempts", "at")):
        await sql(database_url, f"UPDATE sso_{table} SET {column} = now() - interval '31 days'")
    await ending.tidy(engine.services)
    assert await sql(database_url, remembered) == []
    with pytest.raises(ApiError, match=r"forbidden|unauthenticated"):
        await bot.read(room, "chat")


async def test_expiry_is_sealed_for_each_login_and_costs_nothing_until_then(
    api, start_node, realm, monkeypatch
):
    node = await start_node(**realm.settings(), sso_login_hours=1)
    other = await start_node(**realm.settings(), sso_login_hours=3)
    host, room = await api.host(node)
    late, early = [await realm.sign_in(api.anonymous(each), "ann") for each in (other, node)]
    await late.join(room)
    sockets = [await each.on(node).connect(room, "chat") for each in (early, late)]
    witness, audience = await host.connect(room, "chat"), node.node.engine._pumps[room.id]._audience
    with monkeypatch.context() as patch:
        patch.setattr(audience, "_expiring", None)
        audience.close_expired(node.coordinator.now())

    for hours, socket in zip((2, 4), sockets, strict=True):
        later = node.coordinator.now() + hours * 3600
        with monkeypatch.context() as patch:
            patch.setattr(node.coordinator, "now", lambda later=later: later)
            await host.on(other).command(room, "chat.send", text=f"after {hours}")
            await witness.hear(f"after {hours}")
            assert await socket.closed() == 4401
        if hours == 2:
            await sockets[1].hear("after 2")
    assert [each.texts for each in sockets] == [[], ["after 2"]]
