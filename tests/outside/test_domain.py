"""`--domain`, with a real Caddy, and with Pebble as its authority."""

import asyncio
import socket
import ssl
import stat
from contextlib import ExitStack, asynccontextmanager
from types import SimpleNamespace

import aiohttp
import psutil
import pytest
from aiohttp import web
from aiohttp.abc import AbstractResolver
from aiohttp.test_utils import RawTestServer
from structlog.testing import capture_logs

from realtime.config import Config
from realtime.runtime.embedded import caddy_settings
from realtime.runtime.embedded.caddy import has_certificate, own_proxy
from realtime.runtime.embedded.caddy_settings import Site
from tests.embedded.helpers import have_ended
from tests.outside.pebble import running_pebble
from tests.support.mutation import both_ways, swap
from tests.support.nodes import NodeProcess
from tests.support.servers import free_port
from tests.support.syncplay import START_TLS, Key
from tests.support.waiting import until

NAME = "films.test"


class Loopback(AbstractResolver):
    async def resolve(self, host, port=0, family=0):
        found = {"host": "127.0.0.1", "family": socket.AF_INET, "proto": 0, "flags": socket.AI_NUMERICHOST}
        return [{"hostname": host, "port": port, **found}]

    async def close(self):
        pass


@pytest.fixture
async def api(api, authority):
    await api.http.close()
    connector = aiohttp.TCPConnector(resolver=Loopback(), ssl=authority.trust, force_close=True)
    api.http = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), connector=connector)
    return api


@asynccontextmanager
async def proxy(authority, folder, domain=NAME, **settings):
    """Caddy alone. Yields the settings that a node would get."""
    with ExitStack() as stack:
        config = Config(domain=domain, data_dir=folder, **{"port": 0, **authority.settings, **settings})
        yield await asyncio.to_thread(stack.enter_context, own_proxy(config))


def descendants(node):
    return psutil.Process(node.process.pid).children(recursive=True)


def caddy_of(node):
    (caddy,) = [each for each in psutil.Process(node.process.pid).children() if each.name() == "caddy"]
    return caddy


def listeners(process):
    return {tuple(each.laddr) for each in process.net_connections() if not each.raddr}


async def shown_by_caddy(port):
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    _, writer = await asyncio.open_connection("127.0.0.1", port, ssl=context, server_hostname=NAME)
    shown = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    writer.transport.abort()
    return shown


async def test_a_server_with_workers_from_a_missing_record_to_a_restart(
    api, authority, database_url, players
):
    name, port, syncplay = "late.test", authority.https_port, free_port()
    site = SimpleNamespace(url=f"https://{name}:{port}")
    options = [f"--domain=HTTPS://Late.Test:{port}/", f"--syncplay-port={syncplay}", *authority.options]
    with NodeProcess(database_url, None, "--workers=2", *options) as node:
        node.wait_for(lambda: "finds no address for late.test" in node.log and "Waiting for a" in node.log)
        early = await players.open(syncplay)
        early.send(START_TLS)
        assert "no certificate yet" in await early.ending()
        assert not early.of("TLS")
        assert "is ready" not in node.log
        assert f"Meanwhile this computer can open http://localhost:{node.port}" in node.log

        authority.point(name, "127.0.0.1")
        caddy_of(node).terminate()  # Its successor asks at once.
        node.wait_for(lambda: f"{site.url}/#setup=" in node.log)
        assert f"Matinee is ready. Open {site.url} (listening on http://localhost:{node.port})" in node.log

        host, room = await api.host(site)
        assert room.url.startswith(f"{site.url}/r/")
        page, key = await host.connect(room, "chat"), await Key.make(host, room)
        for number in range(6):  # Each reaches either worker.
            player = await players.open(syncplay)
            await player.start_tls(authority.trust, name=name)
            player.send(key.hello())
            await player.wait(lambda: player.states)  # noqa: B023
            player.send({"Chat": f"Over TLS {number}"})
            await page.hear(f"Over TLS {number}")
            player.transport.abort()
        assert "TLS" in await players.refusal(key)

        async with api.http.post(f"{site.url}/api/guests", json={"name": "Zoë"}) as reply:
            assert reply.cookies["matinee"]["secure"]
            assert "Strict-Transport-Security" not in reply.headers, "port 443 is not this server's"
        async with api.http.get(f"{site.url}/metrics") as reply:
            assert reply.status == 404
        plain = f"http://127.0.0.1:{authority.http_port}/r/a?b=c"
        async with api.http.get(plain, allow_redirects=False) as reply:
            assert (reply.status, reply.headers["Location"]) == (308, f"{site.url}/r/a?b=c")
        assert listeners(caddy_of(node)) == {("127.0.0.1", port), ("127.0.0.1", authority.http_port)}
        assert stat.S_IMODE((node.data_dir / "caddy").stat().st_mode) == 0o700
        assert stat.S_IMODE((node.data_dir / "caddy.log").stat().st_mode) == 0o600
        assert caddy_of(node).environ()["HOME"] == str(node.data_dir / "caddy")
        assert "trust store installation disabled" in (node.data_dir / "caddy.log").read_text()

        (certificate,) = node.data_dir.glob("caddy/certificates/*/*/*.crt")
        issued, started = certificate.read_bytes(), descendants(node)
        await page.close()
        node.kill()
        await until(lambda: have_ended(started))
        assert "Traceback" not in node.log
        # With the authority unable to issue another, only the stored certificate can make this work.
        authority.point(name, "127.0.0.3")
        async with proxy(authority, node.data_dir, f"{name}:{port}") as config:
            await until(lambda: has_certificate(Site.of(config)))
        assert certificate.read_bytes() == issued


async def test_a_renewal_reaches_the_web_and_syncplay(start_node, players, tmp_path, monkeypatch):
    monkeypatch.setattr(caddy_settings, "RENEWAL_CHECK_SECONDS", 0.2)
    unchecked = ssl.create_default_context()  # A busy machine may outlast these certificates.
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE

    async def shown_by_syncplay():
        player = await players.open(config.syncplay_port)
        await player.start_tls(unchecked)
        shown = player.transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
        player.transport.abort()
        return shown

    async def shown_by_both(other_than=None):
        async with asyncio.timeout(120):
            while not other_than != (shown := await shown_by_caddy(port)) == await shown_by_syncplay():
                await asyncio.sleep(0.1)
        return shown

    with ExitStack() as issuing:
        authority = issuing.enter_context(running_pebble(tmp_path, valid_seconds=3))
        authority.point(NAME, "127.0.0.1")
        port = authority.https_port
        async with proxy(authority, tmp_path, syncplay_port=free_port()) as config:
            names = ("domain", "https_host", "syncplay_port", "syncplay_cert", "syncplay_key")
            await start_node(**{name: getattr(config, name) for name in names})
            await until(lambda: has_certificate(Site.of(config)))
            await shown_by_both(other_than=await shown_by_both())
            issuing.close()
            await until(lambda: not has_certificate(Site.of(config)))
            assert await shown_by_caddy(port), "Caddy shows an expired one, which must not count as ready"


async def test_nothing_is_held_back_either_way_and_no_visitor_chooses_their_address(api, authority, tmp_path):
    arrived, may_finish, requests = asyncio.Event(), asyncio.Event(), []

    async def slow_node(request):
        requests.append(request.headers)
        await request.content.readexactly(5)
        arrived.set()
        assert len(await request.content.read()) == 5 * 2**20
        reply = web.StreamResponse(status=206, headers={"Content-Length": "9"})
        await reply.prepare(request)
        await reply.write(b"first")
        await may_finish.wait()
        await reply.write(b"last")
        return reply

    async def upload():
        yield b"first"
        await arrived.wait()
        yield bytes(5 * 2**20)

    authority.point(NAME, "127.0.0.1")
    async with RawTestServer(slow_node) as node, proxy(authority, tmp_path, port=node.port) as config:
        await until(lambda: has_certificate(Site.of(config)))
        sent = {"Range": "bytes=0-8", "X-Forwarded-For": "192.0.2.9", "Content-Length": str(5 + 5 * 2**20)}
        async with api.http.put(f"https://{NAME}:{config.https_port}", data=upload(), headers=sent) as reply:
            assert (reply.status, await reply.content.readexactly(5)) == (206, b"first")
            assert reply.headers["Strict-Transport-Security"] == "max-age=2592000"
            may_finish.set()
            assert await reply.read() == b"last"
    (seen,) = requests
    assert [seen[name] for name in ("Range", "X-Forwarded-For", "X-Forwarded-Proto")] == [
        "bytes=0-8",
        "127.0.0.1",
        "https",
    ]


async def test_a_crowd_reuses_the_connections_to_the_node(api, authority, tmp_path):
    together, ports = asyncio.Barrier(20), set()

    async def node_of_crowd(request):
        ports.add(request.transport.get_extra_info("peername")[1])
        await together.wait()
        return web.Response(text="film")

    async def fetch():
        async with api.http.get(f"https://{NAME}:{config.https_port}") as reply:
            assert await reply.text() == "film"

    authority.point(NAME, "127.0.0.1")
    async with RawTestServer(node_of_crowd) as node, proxy(authority, tmp_path, port=node.port) as config:
        await until(lambda: has_certificate(Site.of(config)))
        for _ in range(3):
            await asyncio.gather(*(fetch() for _ in range(together.parties)))
    assert len(ports) < 2 * together.parties


@both_ways
async def test_visitors_neither_fill_the_log_nor_leave_secrets(broken, api, authority, tmp_path, monkeypatch):
    monkeypatch.setattr(caddy_settings, "MAX_LOG_MEGABYTES", 1)
    if broken:
        usual = swap(monkeypatch, caddy_settings.caddy_settings, lambda it: usual(it) | {"logging": {}})
    authority.point(NAME, "127.0.0.1")
    async with proxy(authority, tmp_path, f"{NAME}:8443") as config:
        await until(lambda: has_certificate(Site.of(config)))
        proof = f"http://127.0.0.1:{config.http_port}/.well-known/acme-challenge/none"
        for _ in range(100):
            async with api.http.get(proof, headers={"Host": "a" * 12_000}, allow_redirects=False) as reply:
                assert reply.status == 308
        for path in ("link/hunter2", "api/sso/callback?code=hunter2"):
            async with api.http.get(f"https://{NAME}:{config.https_port}/{path}") as reply:
                assert reply.status == 502
    log = Site.of(config).log
    assert ("hunter2" in log.read_text()) == broken
    assert (log.stat().st_size > 2**20) == broken
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("domain", "address", "advice"),
    [
        ("missing.test", None, "finds no address for missing.test"),
        ("closed.test", "127.0.0.3", "cannot connect to port 443 of closed.test"),
        ("closed.test:8443", "127.0.0.3", "cannot connect to port 80 of closed.test"),
        ("wrong.test:8443", "127.0.0.4", "Another server answers on port 80 of wrong.test"),
        ("untrusted.test", None, "check this machine's connection, and any --acme-directory and --acme-root"),
    ],
)
async def test_a_refusal_says_what_to_do(authority, tmp_path, domain, address, advice):
    async def stranger(_request):
        return web.Response(status=404)

    if address:
        authority.point(domain.partition(":")[0], address)
    settings = {"acme_root": None} if domain == "untrusted.test" else {}
    with capture_logs() as logs:
        async with (
            RawTestServer(stranger, host="127.0.0.4", port=authority.http_port),
            proxy(authority, tmp_path, domain, **settings) as config,
        ):
            await until(lambda: logs)
            assert not has_certificate(Site.of(config))
    assert [advice in log["event"] for log in logs] == [True], logs
