"""The options, `doctor`, outgoing requests, and what is read from claims."""

import asyncio
import subprocess
import sys
from dataclasses import replace

import pytest
from aiohttp import web
from click import ClickException
from joserfc import jwk, jwt

from realtime import outbound
from realtime.config import Config, parse_sso_issuer, parse_sso_scopes
from realtime.errors import Refusal
from realtime.features.sso.claims import groups_in, name_in, require_fresh, username_for
from realtime.features.sso.diagnosis import diagnose_sso
from realtime.features.sso.signatures import verify
from realtime.network import is_safe_url
from tests.sso.realms import SECRET, SITE

GIVEN = {"public_url": SITE, "sso_issuer": "https://id.test", "sso_client_id": "a", "sso_client_secret": "b"}


def test_options_that_cannot_work_are_refused(tmp_path):
    (file := tmp_path / "secret").write_text("from a file\n")
    config = Config(**GIVEN | {"sso_client_secret": "", "sso_client_secret_file": file})
    assert replace(config, port=1).sso_client_secret == "from a file"
    for settings, cause in [
        ({"sso_only": True}, "need --sso-issuer"),
        (GIVEN | {"sso_client_secret": ""}, "MATINEE_SSO_CLIENT_SECRET"),
        (GIVEN | {"sso_client_secret_file": file}, "not both"),
        (GIVEN | {"public_url": None}, "--public-url"),
        (GIVEN | {"sso_group": ""}, "empty"),
    ]:
        with pytest.raises(ClickException, match=cause):
            Config(**settings)
    for url in ("id.test", "http://id.test", "http://127.0.0.1@id.test", "https://id.test?a", "https://["):
        with pytest.raises(ClickException, match="https://"):
            parse_sso_issuer(url)
    assert parse_sso_issuer("https://id.test/a/") == "https://id.test/a/"
    assert (is_safe_url("http://[::1]/"), is_safe_url("http://[::1]/", loopback_too=False)) == (True, False)
    assert parse_sso_scopes("profile,groups openid") == "openid profile groups"


def test_the_library_for_signatures_is_not_loaded_at_start_up():
    script = "import sys, realtime.app; sys.exit('joserfc' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


async def test_doctor_checks_discovery_and_the_secret(realm):
    async def findings(**changes):
        found = [each async for each in diagnose_sso(Config(**realm.settings() | changes))]
        assert SECRET not in str(found)
        return " ".join(f"{each.level}: {each.text}" for each in found)

    healthy = await findings()
    assert (healthy.count("ok: "), f"{SITE}/api/sso/callback" in healthy) == (2, True)
    assert "problem: Single sign-on does not work: the provider refuses" in await findings(
        sso_client_secret="x"
    )
    assert f"its issuer is '{realm.issuer}', not" in await findings(sso_issuer=f"{realm.issuer}/")
    assert "status 404" in await findings(sso_issuer=f"{realm.issuer}-misspelt")
    await realm.set(down=True)
    assert "the connection failed" in await findings()


async def test_an_outgoing_request_is_bounded_and_follows_no_redirect(aiohttp_server, monkeypatch):
    async def answer(request):
        if request.path == "/slow":
            await over.wait()
        if request.path == "/moved":
            raise web.HTTPFound("/large")
        return web.Response(body=bytes(outbound.MAX_BYTES + 1))

    app, over = web.Application(), asyncio.Event()
    app.router.add_get("/{any}", answer)
    base = f"http://127.0.0.1:{(await aiohttp_server(app)).port}"
    assert (await outbound.fetch(f"{base}/moved")).status == 302
    with pytest.raises(outbound.NoAnswer, match="too large"):
        await outbound.fetch(f"{base}/large")
    monkeypatch.setattr(outbound, "MAX_SECONDS", 0.05)
    with pytest.raises(outbound.NoAnswer, match="no answer"):
        await outbound.fetch(f"{base}/slow")
    over.set()


@pytest.mark.parametrize(
    ("algorithm", "kind", "curve"), [("ES256", "EC", "P-256"), ("Ed25519", "OKP", "Ed25519")]
)
def test_other_kinds_of_key_work_even_without_a_kid(algorithm, kind, curve):
    key = jwk.generate_key(kind, curve)
    token = jwt.encode({"alg": algorithm}, {"sub": "ann"}, key, algorithms=[algorithm])
    public = key.as_dict(private=False)
    assert verify(token, [{}, {"kty": "oct", "k": "c2VjcmV0" * 4}, public]) == {"sub": "ann"}
    assert verify(token, [public | {"use": "enc"}]) is None


def test_what_is_taken_from_claims():
    assert groups_in({"realm": {"roles": ["a", 1]}}, "realm.roles") == ["a"]
    assert groups_in({"https://id.test/groups": "staff"}, "https://id.test/groups") == ["staff"]
    assert groups_in({"realm": []}, "realm.roles") is None
    assert name_in({"name": " \u200b\0", "preferred_username": "ann@school.test"}) == "ann"
    assert name_in({"email": "[operator]@school.test"}) == ""
    assert name_in({"name": "山田\ud800太郎" + "x" * 99}) == "山田 太郎" + "x" * 59
    assert username_for({"preferred_username": "-Zoë Lee#abcdef"}, "0123456789") == "Zoë-Lee-abcdef#012345"
    require_fresh({"iat": 1000, "auth_time": 990}, None)
    for claims, supported in [({"auth_time": 800}, ["sub"]), ({}, ["auth_time"]), ({}, []), ({}, None)]:
        with pytest.raises(Refusal, match="afresh"):
            require_fresh({"iat": 1000, **claims}, supported)
