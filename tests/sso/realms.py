"""Runs the real provider, and walks through it as a browser would."""

import re
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urljoin, urlsplit

import aiohttp
from joserfc import jwt
from joserfc.jwk import RSAKey

FOLDER = Path(__file__).with_name("provider")
SITE = "https://matinee.test"
"""The public URL where no browser is used. Nothing connects to it."""
CLIENT, SECRET = "matinee", "a secret: with+odd/characters%20"
LOGOUT = {"http://schemas.openid.net/event/backchannel-logout": {}}


@contextmanager
def provider_process():
    """Yields its address."""
    assert (FOLDER / "node_modules").exists(), f"run `npm ci` in {FOLDER}, as `make test` does"
    command = [Path(sys.executable).with_name("node"), FOLDER / "server.js"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


@cache
def key(kid):
    return RSAKey.generate_key(2048, {"kid": kid})


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class Realm:
    """One issuer. The test has its keys too, and so can sign what the provider never would."""

    def __init__(self, api, origin):
        self.api, self.issuer = api, f"{origin}/{secrets.token_hex(6)}"
        self.accounts, self.jars = {}, {}

    def settings(self, site=SITE):
        client = {"sso_client_id": CLIENT, "sso_client_secret": SECRET}
        return {
            "public_url": site,
            "sso_issuer": self.issuer,
            "sso_scopes": "openid profile groups",
            **client,
        }

    async def set(self, **changes):
        async with self.api.http.patch(self.issuer, json=changes) as reply:
            return await reply.json(content_type=None)

    async def register(self, site=SITE, *, logout_at=None, kid="first", **client):
        """It also ends the provider's sessions."""
        client = {"client_id": CLIENT, "client_secret": SECRET, **client}
        client |= {"redirect_uris": [f"{site}/api/sso/callback"]}
        if logout_at:
            client["backchannel_logout_uri"] = f"{logout_at}/api/sso/logout"
            client.setdefault("backchannel_logout_session_required", True)
        client.setdefault("token_endpoint_auth_method", "client_secret_basic")
        await self.set(client=client, keys=[key(kid).as_dict(private=True)])

    async def describe(self, account, **claims):
        self.accounts[account] = claims
        await self.set(accounts=self.accounts)

    async def requests(self, path=""):
        return [each for each in (await self.set())["requests"] if each.startswith(path)]

    def _window(self, window):
        jar = aiohttp.CookieJar(unsafe=True)
        return aiohttp.ClientSession(cookie_jar=self.jars.setdefault(window, jar) if window else jar)

    async def visit(self, url, account, window=None):
        """What the provider sends back. No account refuses. A named window keeps its cookies."""
        async with self._window(window) as http:
            method, form = "GET", None
            while url.startswith(self.issuer):
                async with http.request(method, url, data=form, allow_redirects=False) as reply:
                    if reply.status == 200 and form is None:
                        method, form = "POST", {"account": account} if account else {"refuse": ""}
                        continue
                    assert reply.status == 303, await reply.text()
                    method, form, url = "GET", None, urljoin(url, reply.headers["Location"])
        return query_of(url)

    async def trip(self, client, account, window=None, **options):
        """The body that finishes an attempt."""
        begun = await client.request("POST", "/api/sso/attempts", options)
        return {"attempt": begun["attempt"], **await self.visit(begun["url"], account, window)}

    async def sign_in(self, client, account, window=None, **fields):
        return await client.sign_in("/api/sso/sessions", **await self.trip(client, account, window), **fields)

    async def sign_out(self, window):
        """At the provider, which then posts its logout."""
        async with self._window(window) as http:
            async with http.get(f"{self.issuer}/session/end") as reply:
                action, xsrf = re.search(
                    'action="(.*?)".*?value="(.*?)"', await reply.text(), re.DOTALL
                ).groups()
            async with http.post(action, data={"xsrf": xsrf, "logout": "yes"}) as reply:
                assert "Signed out" in await reply.text()

    def claims(self, **changes):
        """A claim that is None is left out."""
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": CLIENT, "iat": now, "exp": now + 120} | changes
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, signer="first", kid="first", **changes):
        return jwt.encode({"alg": "RS256", "kid": kid}, self.claims(**changes), key(signer))

    def logout_token(self, **changes):
        return self.token(**{"events": LOGOUT, "jti": secrets.token_hex(8)} | changes)


async def post_logout(client, token):
    await client.request("POST", "/api/sso/logout", data={"logout_token": token})
