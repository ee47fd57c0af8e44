"""What `serve` makes of `--domain` and its companions, and which addresses it gives out."""

import os
import re
import socket
import ssl
from dataclasses import replace
from pathlib import Path

import pytest
from aiohttp import web
from click import ClickException
from click.testing import CliRunner

from realtime.cli.serve import serve
from realtime.config import Config, parse_domain, parse_trusted_proxies
from realtime.network import choose_hosts, network_hosts
from realtime.runtime.embedded.caddy import check_site, has_certificate
from realtime.runtime.embedded.caddy_advice import explain_start
from realtime.runtime.embedded.caddy_settings import Site, caddy_settings
from realtime.runtime.host import is_container
from realtime.runtime.node import announce
from realtime.transports.http.callers import is_from_this_machine
from tests.cli.test_settings import configured
from tests.conftest import forget_server_settings
from tests.support.mutation import both_ways, swap
from tests.support.servers import free_port

PRIVATE = "https://ca.test/dir"
UNIT = Path(__file__).parents[2] / "deploy/systemd/matinee.service"


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("Example.ORG.", "example.org"),
        (" https://example.org/ ", "example.org"),
        ("http://example.org:443", "example.org"),
        ("example.org:8443", "example.org:8443"),
        ("Straße.example", "xn--strae-oqa.example"),
        ("例え。テスト", "xn--r8jz45g.xn--zckzah"),
    ],
)
def test_a_domain_is_taken_as_people_write_it(given, kept):
    assert parse_domain(given) == kept


@pytest.mark.parametrize(
    "given",
    ["", ".", "192.0.2.1", "[::1]", "*.a.org", "a.org/b", "a.org,b.org", "a b", "a@b.org", "a.org:0", "{a}"],
)
def test_anything_else_is_explained(given):
    with pytest.raises(ClickException, match="--domain takes one name"):
        parse_domain(given)


def test_a_domain_sets_the_rest_and_opens_only_syncplay():
    unit = dict(re.findall(r"^Environment=(\w+)=(.*)", UNIT.read_text(), re.MULTILINE))
    config = replace(configured("--syncplay-port=8999", MATINEE_DOMAIN="example.org", **unit), worker=1)
    assert config.public_url == "https://example.org"
    assert (config.host, config.syncplay_address) == ("127.0.0.1", "")
    assert config.trusted_proxies == parse_trusted_proxies("127.0.0.1 ::1")
    assert Config(domain="a.org", public_url="https://a.org/watch").public_url == "https://a.org/watch"
    for line in ("AmbientCapabilities", "CapabilityBoundingSet"):
        assert f"\n{line}=CAP_NET_BIND_SERVICE\n" in UNIT.read_text()


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("--domain a.org --host 0.0.0.0", "leave --host out, or set it or MATINEE_HOST to 127.0.0.1"),
        ("--domain a.org --public-url http://a.org", "leave --public-url out"),
        ("--domain a.org --public-url https://a.org.example", "leave --public-url out"),
        ("--domain a.org --trusted-proxies 10.0.0.1", "leave --trusted-proxies out"),
        ("--domain a.org --acme-directory http://ca.test", "must start with https://, as in"),
        (f"--domain a.org --acme-root {__file__}", "needs --acme-directory too"),
        ("--https-port 8443", "need --domain too"),
        ("--domain nas", "No public authority certifies nas"),
        ("--domain nas.local", "No public authority certifies nas.local"),
        ("--domain a.org --port 443", "needs port 443 for itself"),
    ],
)
def test_options_that_conflict_are_named(arguments, advice):
    unset = {option.envvar: None for option in serve.params}
    run = CliRunner().invoke(type(serve)("serve", callback=check_site), arguments.split(), env=unset)
    assert run.exit_code == 1
    assert advice in run.output


def test_a_port_that_cannot_be_had_gets_advice():
    with socket.create_server(("127.0.0.1", free_port()), reuse_port=True) as other:
        ports = {"https_port": free_port(), "http_port": other.getsockname()[1]}
        with pytest.raises(ClickException, match=r"already in use: stop what.*another --http-port"):
            check_site(Config(domain="a.org", https_host="127.0.0.1", **ports))
    site, error = (
        Site.of(Config(domain="a.org")),
        "listening on :443: listen tcp :443: bind: permission denied",
    )
    assert re.search("may not listen on port 443: use the systemd unit.*=80`", explain_start(site, error))


def test_waiting_for_a_certificate_does_not_read_the_systems_roots(monkeypatch):
    """That takes 25 ms, several times a second, for as long as none comes."""
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda *_: pytest.fail("They were read"))
    assert not has_certificate(Site.of(Config(domain="a.test", https_port=free_port())))


def test_no_test_inherits_a_hosts_own_settings(monkeypatch):
    variables = {option.envvar for option in serve.params if option.envvar}
    assert "MATINEE_DOMAIN" in variables
    assert not variables & set(os.environ)
    monkeypatch.setattr(os, "environ", dict.fromkeys([*variables, "MATINEE_CACHE_DIR"], "given"))
    forget_server_settings()
    assert list(os.environ) == ["MATINEE_CACHE_DIR"]


def test_caddy_is_told_of_the_chosen_authority_alone():
    apps = caddy_settings(Config(domain="a.org", acme_directory=PRIVATE))["apps"]
    (policy,) = apps["tls"]["automation"]["policies"]
    assert "subjects" not in policy, "any other name would get Caddy's own authorities"
    assert [(each["ca"], each["test_ca"]) for each in policy["issuers"]] == [(PRIVATE, PRIVATE)]
    assert all(server["automatic_https"]["disable"] for server in apps["http"]["servers"].values())


def test_the_likeliest_address_comes_first():
    interfaces = [
        ("lo", "127.0.0.1"),
        ("docker0", "172.17.0.1"),
        ("tailscale0", "100.64.0.7"),
        ("eth0", "169.254.3.4"),
        ("wlan0", "fe80::1"),
        ("wlan0", "fd00::5"),
        ("wlan0", "192.168.1.5"),
    ]
    assert choose_hosts(interfaces, (4,)) == choose_hosts(interfaces, (4, 6)) == ["192.168.1.5", "100.64.0.7"]
    assert choose_hosts(interfaces, (6,)) == ["fd00::5"]
    assert (network_hosts("127.0.0.1"), network_hosts("192.0.2.7")) == ([], ["192.0.2.7"])


@pytest.mark.parametrize(
    ("host", "shown"), [("0.0.0.0", "192.0.2.7"), ("::", "[2001:db8::7]"), ("127.0.0.1", None)]
)
async def test_the_address_for_others_is_printed(host, shown, database_url, capsys, monkeypatch):
    interfaces = [("eth0", "192.0.2.7"), ("eth0", "2001:db8::7")]
    choose = swap(monkeypatch, choose_hosts, lambda _, versions: choose(interfaces, versions))
    swap(monkeypatch, is_container, lambda: host != "::")
    await announce(Config(host=host, database_url=database_url), 8080)
    printed = capsys.readouterr().out
    addresses = re.findall("Others on your network can open (.*)", printed)
    assert addresses == ([f"http://{shown}:8080"] if shown else [])
    assert ("its host's address instead" in printed) == (host == "0.0.0.0")


@both_ways
async def test_only_this_machine_is_told_the_private_address(broken, api, start_node, monkeypatch):
    swap(monkeypatch, network_hosts, lambda _: ["10.1.2.3"])
    if broken:
        swap(monkeypatch, is_from_this_machine, lambda _: True)
    node = await start_node()

    async def is_told(**headers):
        page = await api.anonymous(node).request("GET", "/", headers=headers)
        return f'content="http://10.1.2.3:{node.node.port}"' in page

    assert await is_told()
    assert await is_told(Host="localhost:1234")
    for name, value in {"Host": "tunnel.test", "X-Forwarded-For": "127.0.0.1", "Forwarded": "for=a"}.items():
        assert await is_told(**{name: value}) == broken
    # Another machine can write any header.
    swap(monkeypatch, web.BaseRequest.remote.wrapped, lambda _: "192.0.2.9")
    assert await is_told(Host="localhost") == broken
