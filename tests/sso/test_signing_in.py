"""The code flow against a real provider: who gets in, as whom, and what is refused."""

import asyncio
import base64
import json
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl

import pytest
from joserfc import jwt
from joserfc.jwk import OctKey
from structlog.testing import capture_logs

from realtime.errors import Refusal
from realtime.features.accounts.rules import NewPassword
from realtime.features.sso import attempts, ending, provider, store
from tests.accounts.people import PASSWORD, everything_stored, my_rooms, operator, session, sign_in, sign_up
from tests.rooms.scenes import make_bot
from tests.sso.realms import SECRET, key, query_of
from tests.support.api import ApiError, refused
from tests.support.mutation import swap
from tests.support.nodes import sql
from tests.support.protections import do_nothing


@contextmanager
def because(reason, **params):
    with pytest.raises(ApiError) as caught:
        yield
    assert (caught.value.reason, caught.value.params | params) == (reason, caught.value.params)


def finish(client, body):
    return client.sign_in("/api/sso/sessions", **body)


async def is_admin(client):
    return (await session(client))["account"]["admin"]


async def test_an_identity_is_its_issuer_and_subject(api, start_node, realm, database_url):
    a, b = [await start_node(**realm.settings()) for _ in range(2)]
    nobody, admin = api.anonymous(a), operator(a)
    local = await sign_up(nobody, "root")
    for subject in ("subject-1", "subject-2"):
        await realm.describe(subject, name="Ann\nLee", preferred_username="root")

    # A guest begins on one node and finishes on another, and keeps their room.
    guest, room = await api.host(a)
    ann = await finish(guest.on(b), await realm.trip(guest, "subject-1") | {"bring_rooms": True})
    seen = await session(ann)
    assert (seen["user"]["name"], await my_rooms(ann)) == ("Ann Lee", {room.id: "owner"})
    username = f"root#{ann.id[:6]}"
    assert seen["account"] == {"username": username, "admin": False, "guest_ids": [guest.id], "sso": True}

    # Two first sign-ins at once make one account, and the same names make it nobody else's.
    bodies = [await realm.trip(nobody, "subject-2") for _ in range(2)]
    twins = await asyncio.gather(finish(nobody, bodies[0]), finish(nobody.on(b), bodies[1]))
    assert len({twins[0].id, twins[1].id, ann.id, local.id}) == 3
    await realm.describe("subject-1", preferred_username="renamed")
    assert (await realm.sign_in(nobody, "subject-1")).id == ann.id
    assert [(await admin.find_user(name)).id for name in ("root", username)] == [local.id, ann.id]
    await sql(database_url, "UPDATE sso_identities SET issuer = 'another' WHERE subject = 'subject-2'")
    assert (await realm.sign_in(nobody, "subject-2")).id != twins[0].id

    # No password opens the account, and none can be given to it.
    with because("sign_in.wrong"):
        await sign_in(nobody, username)
    with because("username.taken"):
        await sign_up(nobody, username)
    with because("sso.no_password"):
        await ann.request("PUT", "/api/users/me/password", {"password": "x", "new_password": PASSWORD})
    with pytest.raises(Refusal, match="no password"):
        await admin.reset_password(ann.id, NewPassword(PASSWORD))

    await admin.ban(ann.id)
    with because("sign_in.banned"):
        await realm.sign_in(nobody, "subject-1")
    with because("user.banned"):
        await realm.sign_in(ann, "a new subject")


async def test_an_attempt_works_once_and_only_for_its_holder(
    api, start_node, realm, database_url, monkeypatch
):
    nobody = api.anonymous(await start_node(**realm.settings(), log_requests=True))
    with capture_logs() as logs:
        mine, theirs = await realm.trip(nobody, "ann"), await realm.trip(nobody, "bob")
        assert await sql(database_url, "SELECT FROM sso_used_attempts UNION ALL SELECT FROM users") == []
        later = f"{int(mine['attempt'][0]) + 1}{mine['attempt'][1:]}"
        for attempt in (theirs["attempt"], "", later):
            with because("sso.not_begun_here"):
                await finish(nobody, mine | {"attempt": attempt})
        for code in ("invented", theirs["code"]):  # The latter fails by PKCE.
            with because("sso.code_refused"):
                await finish(nobody, mine | {"code": code})
        with because("sso.bad_token", part="iss"):
            await finish(nobody, mine | {"iss": "https://elsewhere.test"})
        with because("sso.denied"):
            await realm.sign_in(nobody, None)
        with because("sso.provider_error", error="unknown"):
            await finish(nobody, mine | {"error": "Ring this number"})
        with monkeypatch.context() as patch, because("sso.too_slow"):
            patch.setattr(attempts, "MAX_SECONDS", 0)
            await finish(nobody, mine)

        # The callback leads only to our front page, whatever else it is told.
        query = {"code": mine["code"], "state": mine["state"], "next": "https://elsewhere.test"}
        async with api.http.get(
            f"{nobody.base}/api/sso/callback", params=query, allow_redirects=False
        ) as reply:
            place, _, fragment = reply.headers["Location"].partition("#")
        assert (place, dict(parse_qsl(fragment))) == (
            "../../",
            {"code": mine["code"], "state": mine["state"]},
        )

        ann = await finish(nobody, mine)
        with because("sso.code_refused"):
            await finish(nobody, mine)
    secrets = [SECRET, mine["code"], mine["attempt"], ann.token, *(await realm.set())["issued"]]
    kept = str(logs) + await everything_stored(database_url) + str(await session(ann))
    assert ("Answered" in kept, [each for each in secrets if each in kept]) == (True, [])

    # Not even with a new code, which the provider would accept.
    begun = await nobody.request("POST", "/api/sso/attempts", {})
    bodies = [{"attempt": begun["attempt"], **await realm.visit(begun["url"], "ann")} for _ in range(3)]
    await finish(nobody, bodies[0])
    with because("sso.code_refused"):
        await finish(nobody, bodies[1])
    swap(monkeypatch, store.use_attempt, do_nothing)
    assert (await finish(nobody, bodies[2])).id == ann.id


async def test_forged_and_replayed_id_tokens_are_refused(api, start_node, realm):
    nobody, now = api.anonymous(await start_node(**realm.settings())), int(time.time())

    async def sign_in_with(make):
        begun = await nobody.request("POST", "/api/sso/attempts", {})
        token = make({"sub": "ann", "nonce": query_of(begun["url"])["nonce"]})
        await realm.set(overrides={"/token": {"id_token": token}})
        return await finish(nobody, {"attempt": begun["attempt"], **await realm.visit(begun["url"], "ann")})

    def changed(**changes):
        return lambda claims: realm.token(**claims | changes)

    def unsigned(claims):
        parts = ({"alg": "none"}, realm.claims(**claims))
        return "".join(
            base64.urlsafe_b64encode(json.dumps(p).encode()).decode().strip("=") + "." for p in parts
        )

    def with_hmac(secret):
        header = {"alg": "HS256", "kid": "first"}
        return lambda claims: jwt.encode(header, realm.claims(**claims), OctKey.import_key(secret))

    ann = await realm.sign_in(nobody, "ann")
    earlier = (await realm.set())["issued"][0]
    for make, part in [
        (lambda _: earlier, "nonce"),
        (lambda _: "not.a.token", "format"),
        (unsigned, "alg"),
        (with_hmac(SECRET), "alg"),
        (with_hmac(key("first").as_dict(private=False)["n"]), "alg"),
        (changed(signer="second"), "signature"),
        (changed(signer="second", kid="second"), "signature"),
        (changed(iss=f"{realm.issuer}/"), "iss"),
        (changed(aud="not matinee"), "aud"),
        (changed(aud=["matinee", "another"]), "azp"),
        (changed(azp="another"), "azp"),
        (changed(nonce=None), "nonce"),
        (changed(sub=None), "sub"),
        (changed(sub="a\0b"), "sub"),
        (changed(exp=None), "exp"),
        (changed(nbf=now + 3600), "nbf"),
    ]:
        with because("sso.bad_token", part=part):
            await sign_in_with(make)
    with because("sso.token_expired"):
        await sign_in_with(changed(exp=now - 90))
    for off in (-3600, 3600):
        with because("sso.wrong_clock"):
            await sign_in_with(changed(iat=now + off, exp=now + off + 600))
    assert (await sign_in_with(changed(aud=["matinee", "another"], azp="matinee"))).id == ann.id
    assert (await sign_in_with(changed(iat=now - 301, nbf=now - 301))).id == ann.id  # As Entra ID dates them.


async def test_providers_that_differ_from_the_usual(api, start_node, realm, monkeypatch):
    """It offers Basic but refuses it, never says when someone signed in, and has no `prompt=login`."""
    monkeypatch.setattr(provider, "GOOGLE", realm.issuer)
    await realm.register(token_endpoint_auth_method="client_secret_post")
    methods = ["client_secret_basic", "client_secret_post"]
    discovery = {"token_endpoint_auth_methods_supported": methods, "claims_supported": ["sub"]}
    await realm.set(refusesBasic=True, overrides={"/.well-known/openid-configuration": discovery})
    nobody = api.anonymous(await start_node(**realm.settings()))
    ann = await realm.sign_in(nobody, "ann")
    asked = query_of((await nobody.request("POST", "/api/sso/attempts", {"fresh": True}))["url"])
    assert (asked["prompt"], "max_age" in asked) == ("select_account", False)
    with because("sso.other_account"):
        await ann.request("POST", "/api/sso/confirmations", await realm.trip(ann, "bob"))
    await ann.request("POST", "/api/sso/confirmations", await realm.trip(ann, "ann"))
    await ann.request("DELETE", "/api/users/me", {})
    assert len(await realm.requests("/token")) == 1 + 3


async def test_rotated_keys_are_fetched_but_not_without_bound(api, start_node, realm, monkeypatch):
    monkeypatch.setattr(provider, "EARLY_FETCH_EVERY", 3600)
    nobody = api.anonymous(await start_node(**realm.settings()))
    ann = await realm.sign_in(nobody, "ann")
    await realm.register(kid="second")
    assert (await realm.sign_in(nobody, "ann")).id == ann.id
    for kid in ["first", *map(str, range(20))]:
        with because("sso.bad_token", part="signature"):
            await nobody.request(
                "POST", "/api/sso/logout", data={"logout_token": realm.logout_token(sub="ann", kid=kid)}
            )
    assert len(await realm.requests("/jwks")) == 1 + provider.EARLY_FETCHES
    assert (await realm.sign_in(nobody, "ann")).id == ann.id


async def test_a_provider_that_is_down_or_wrong_stops_only_new_sign_ins(api, start_node, realm, monkeypatch):
    monkeypatch.setattr(provider, "ALIVE_SECONDS", 0)
    monkeypatch.setattr(provider, "FAILURE_SECONDS", 0)
    await realm.register(token_endpoint_auth_method="client_secret_post")
    nobody = api.anonymous(await start_node(**realm.settings()))
    ann, half_done = await realm.sign_in(nobody, "ann"), await realm.trip(nobody, "ann")

    await realm.set(down=True)
    started_meanwhile = await start_node(**realm.settings())
    await ann.on(started_meanwhile).create_room()
    for client in (nobody, nobody.on(started_meanwhile)):
        with because("sso.unreachable"):
            await realm.trip(client, "ann")
        with because("sso.unreachable"):
            await finish(client, half_done)
    await realm.set(down=False)
    assert (await finish(nobody.on(started_meanwhile), half_done)).id == ann.id

    for wrong in ({"issuer": "https://other.test"}, {"authorization_endpoint": "javascript:alert(1)"}):
        await realm.set(overrides={"/.well-known/openid-configuration": wrong})
        with because("sso.misconfigured"):
            await realm.trip(nobody, "ann")
    await realm.set(overrides={"/me": {"sub": "bob"}})
    with because("sso.bad_token", part="sub"):
        await realm.sign_in(nobody, "ann")
    await realm.register(token_endpoint_auth_method="client_secret_post", client_secret="changed")
    with capture_logs() as logs, because("sso.wrong_secret"):
        await realm.sign_in(nobody, "ann")
    assert ("client secret" in str(logs), SECRET in str(logs)) == (True, False)


async def test_groups_decide_at_each_sign_in(api, start_node, realm, database_url):
    node = await start_node(**realm.settings(), sso_group="school", sso_admin_group="staff")
    nobody = api.anonymous(node)

    async def arrive(*groups):
        await realm.describe("ann", groups=groups)
        return await realm.sign_in(nobody, "ann")

    for groups in ([], ["school board"], ["staff"]):
        with because("sso.not_in_group"):
            await arrive(*groups)
    assert await sql(database_url, "SELECT FROM users") == []

    first = await arrive("school", "staff")
    [listed] = (await first.request("GET", "/api/admin/users", params={"search": "sso#"}))["items"]
    assert (listed["id"], listed["sso"]) == (first.id, True)
    await arrive("school")
    assert not await is_admin(first)
    await arrive("school", "staff")
    log = (await first.request("GET", "/api/admin/audit"))["items"]
    assert [entry["action"] for entry in log] == ["group-promote", "group-demote", "group-promote"]
    await operator(node).set_admin(first.id, admin=True)
    for groups in (["school"], ["school", "staff"], ["school"]):
        assert await is_admin(await arrive(*groups))

    room = await first.create_room()
    bot, socket = await make_bot(first, room, "chat.read"), await first.connect(room)
    with because("sso.not_in_group"):
        await arrive()
    assert await socket.closed() == 4401
    with pytest.raises(ApiError, match=r"forbidden|unauthenticated"):
        await bot.read(room, "chat")


async def test_with_only_single_sign_on_older_logins_open_nothing(api, start_node, realm, database_url):
    before, node = await start_node(), await start_node(**realm.settings(), sso_only=True)
    nobody = api.anonymous(node)
    with because("sso.off"):
        await realm.trip(nobody.on(before), "ann")
    guest, room = await api.host(before)
    local = await sign_up(await api.member(before, room), "local")
    await guest.command(room, "member.role", user=local.id, role="moderator")
    kept, lost = [(await make_bot(maker, room, "chat.read")).on(node) for maker in (guest, local)]

    for client in (guest.on(node), local.on(node)):
        assert (await session(client))["user"] is None
        for attempt in (client.read(room, "chat"), client.read(room, "ws"), client.join(room)):
            with because("login.ended"):
                await attempt
        with because("login.ended"):
            await client.command(room, "chat.send", text="Hello")
    with because("server.no_guests"):
        await api.guest(node)
    with because("server.no_sign_up"):
        await sign_up(nobody, "new")
    with because("sso.only"):
        await sign_in(nobody, "local")
    await local.read(room, "chat")  # Nothing was deleted, so turning the option off undoes it.

    assert (await session(guest.on(node)))["sso"] == {"label": None, "only": True, "guest": "Host"}
    ann = await realm.sign_in(guest.on(node), "ann", bring_rooms=True)
    assert await my_rooms(ann) == {room.id: "owner"}
    await ann.request("PATCH", "/api/users/me", {"name": "Ann"})
    await (await ann.connect(room)).call("chat.send", text="Back")

    await ending.tidy(node.node.engine.services)
    await kept.read(room, "chat")
    with pytest.raises(ApiError, match=r"forbidden|unauthenticated"):
        await lost.read(room, "chat")

    await sql(database_url, "INSERT INTO setup_links VALUES (sha256('link'))")
    with because("sso.only"):
        await nobody.sign_in("/api/setup", secret="link", username="root", password=PASSWORD)
    assert await is_admin(await ann.sign_in("/api/setup", secret="link"))


async def test_deleting_an_account_takes_a_fresh_sign_in(api, start_node, realm, database_url):
    nobody = api.anonymous(await start_node(**realm.settings()))
    await realm.describe("subject-1", name="Annabel", preferred_username="annabel")
    ann, other_login = (
        await realm.sign_in(nobody, "subject-1", "ann's"),
        await realm.sign_in(nobody, "subject-1"),
    )

    async def confirm(*arguments, **options):
        await ann.request("POST", "/api/sso/confirmations", await realm.trip(ann, *arguments, **options))

    async def require_unconfirmed(client):
        with because("sso.not_confirmed"):
            await client.request("DELETE", "/api/users/me", {"password": PASSWORD})

    with because("sso.not_fresh"):
        await confirm(None, "ann's")  # The provider remembers her, and asks nothing.
    with because("sso.other_account"):
        await confirm("bob", fresh=True)
    with because("sso.denied"):
        await confirm(None, "ann's", fresh=True)  # Now it asks.
    await require_unconfirmed(ann)
    await confirm("subject-1", "ann's", fresh=True)
    await require_unconfirmed(other_login)
    await sql(database_url, "UPDATE logins SET confirmed_at = confirmed_at - interval '301 s'")
    await require_unconfirmed(ann)

    await confirm("subject-1", "ann's", fresh=True)
    await ann.request("DELETE", "/api/users/me", {})
    stored = await everything_stored(database_url)
    assert [each for each in ("subject-1", "nnabel") if each in stored] == []
    with refused("unauthenticated"):
        await other_login.create_room()
    assert (await realm.sign_in(nobody, "subject-1")).id != ann.id
