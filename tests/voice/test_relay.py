"""The real coturn, on loopback. It is asked for permissions, and never to send anything."""

import asyncio
import os
import shutil
import socket
import stat
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from click import ClickException

from realtime.cli.relay_check import diagnose_relay
from realtime.config import Config, parse_turn_address, parse_turn_secret, parse_turn_url
from realtime.features.voice.relay import CREDENTIAL_SECONDS, ice_servers
from realtime.runtime.embedded import coturn, programs
from realtime.runtime.embedded.programs import find_coturn
from tests.embedded.helpers import eventually, have_ended
from tests.support.mutation import both_ways
from tests.support.nodes import NodeProcess
from tests.support.servers import free_port
from tests.voice.turn import RELAY_HOST, TurnClient

SCRIPT = Path(__file__).parents[2] / "deploy/coturn.sh"
# From the ranges kept for documentation.
OWN, SOMEONE = "203.0.113.7", "198.51.100.9"
PRIVATE = ["10.0.0.1", "10.255.255.254", "172.16.0.1", "172.31.255.254", "192.168.1.1"]
PRIVATE += ["100.64.0.1", "100.127.255.254", "169.254.0.1", "198.18.0.1"]
NEVER = ["127.0.0.1", RELAY_HOST, "0.0.0.0", "224.0.0.251", "255.255.255.255"]
IPV6 = ["::1", "::", "fe80::1", "fd00::1", "ff02::1", "::ffff:10.0.0.1", "::ffff:127.0.0.1", "64:ff9b::a00:1"]


def credentials(config, age=0):
    [server] = ice_servers(config, "http://127.0.0.1", "someone", time.time() - age)
    return {"username": server.username, "credential": server.credential}


def allowed(port, server, peers):
    with TurnClient(port, server) as client:
        assert (client.allocate(), client.relayed) == (0, OWN)
        return [peer for peer in peers if client.permit(peer) == 0]


def embedded(tmp_path):
    config = Config(data_dir=tmp_path, turn_port=free_port(), turn_host=RELAY_HOST, turn_address=OWN)
    return coturn.own_relay(config)


@both_ways
def test_behind_a_router_it_relays_to_the_public_and_to_itself_only(tmp_path, broken, monkeypatch):
    if broken:
        (without := tmp_path / "open.conf").write_text(coturn.SETTINGS.read_text().replace("denied-", "#"))
        monkeypatch.setattr(coturn, "SETTINGS", without)
    with embedded(tmp_path) as config:
        peers = allowed(config.turn_port, credentials(config), [SOMEONE, OWN, *PRIVATE, *NEVER, *IPV6])
    if broken:
        assert {*PRIVATE} <= {*peers}
    else:
        assert peers == [SOMEONE, OWN]


def test_it_keeps_its_guards_if_it_cannot_read_its_settings(tmp_path, monkeypatch):
    # Only the secret, and what keeps it from writing files.
    rest = "realm=matinee\nno-cli\nno-tls\nno-dtls\nlog-file=stdout\npidfile=\nuserdb=:memory:\n"
    rest += f"external-ip={OWN}\n"
    monkeypatch.setattr(coturn, "_settings", lambda it, _: f"{rest}static-auth-secret={it.turn_secret}\n")
    with embedded(tmp_path) as config:
        assert allowed(config.turn_port, credentials(config), [SOMEONE, *PRIVATE]) == [SOMEONE]
        with TurnClient(config.turn_port, credentials(config)) as client:
            assert client.allocate(socket.IPPROTO_TCP) == 442


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """A `turnserver` that only leaves a file named `ran`."""
    (path := tmp_path / "turnserver").write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    return path


def test_looking_for_coturn_runs_none(stand_in, monkeypatch):
    monkeypatch.setattr(programs, "find_or_fetch", lambda _title, _name, find, _sources: find())
    monkeypatch.setattr(programs, "_downloaded", lambda *_: [])
    monkeypatch.setattr(subprocess, "Popen", None)
    for version, found in [("", False), ("Coturn-4.5.2", False), ("Coturn-4.10.0", True)]:
        stand_in.write_text(version)
        assert find_coturn() == (programs.Program(stand_in) if found else None)


def test_composes_relay_starts_only_with_its_settings_and_a_public_address(stand_in, tmp_path):
    script = shutil.copy(SCRIPT, tmp_path)

    def starts(address):
        variables = os.environ | {"TURN_ADDRESS": address, "TURN_PASSWORD": "a", "TMPDIR": str(tmp_path)}
        run = subprocess.run(["sh", script], env=variables, capture_output=True, text=True, check=False)
        assert (tmp_path / "ran").exists() != ("must be a public IPv4 address" in run.stderr)
        return run.returncode == 0

    assert not starts(OWN)
    shutil.copy(coturn.SETTINGS, tmp_path)
    assert not any(map(starts, [*PRIVATE, *NEVER, "::1", "localhost", "012.0.0.1"]))
    assert starts(OWN)


def test_it_takes_only_fresh_credentials_and_only_so_many_and_relays_no_tcp(tmp_path):
    with embedded(tmp_path) as config:

        def outcome(server, *protocol):
            clients.append(client := TurnClient(config.turn_port, server))
            return client.allocate(*protocol)

        clients, fresh = [], credentials(config)
        try:
            assert outcome(credentials(config, age=CREDENTIAL_SECONDS + 5)) == 401
            assert outcome(fresh | {"credential": "guessed"}) == 401
            assert outcome(fresh, socket.IPPROTO_TCP) == 442
            # The quota is the user's, however many credentials they collect.
            assert [outcome(credentials(config, age)) for age in range(65)] == [0] * 64 + [486]
        finally:
            for client in clients:
                client.__exit__()


async def test_one_option_starts_one_relay_for_all_workers_which_ends_with_them(api, database_url):
    port = free_port()
    options = ["--turn-port", str(port), "--turn-host", RELAY_HOST, "--turn-address", OWN, "--workers", "2"]
    with NodeProcess(database_url, None, *options) as node:
        await asyncio.to_thread(node.wait_until_ready)

        def relays():
            return [it for it in psutil.Process(node.process.pid).children() if it.name() == "turnserver"]

        host, room = await api.host(node)
        [server] = (await host.command(room, "voice.join"))["ice_servers"]
        assert server["urls"] == [
            f"stun:{OWN}:{port}",
            f"turn:{OWN}:{port}",
            f"turn:{OWN}:{port}?transport=tcp",
        ]
        [first] = relays()
        assert {tuple(it.laddr) for it in first.net_connections()} == {(RELAY_HOST, port)}
        assert first.uids().effective != 0
        [file] = (node.data_dir / "coturn").glob("*.conf")
        secret = file.read_text().partition("static-auth-secret=")[2].split()[0]
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert secret not in " ".join(
            [*first.cmdline(), node.log, (node.data_dir / "coturn.log").read_text()]
        )

        first.kill()
        assert eventually(lambda: have_ended([first]) and allowed(port, server, [OWN]), ignoring=OSError)
        second = relays()
        node.kill()
        eventually(lambda: second and have_ended(second))


def test_composes_relay_has_the_same_limits_and_doctor_reaches_it(tmp_path):
    program, port = find_coturn(), free_port()
    script = shutil.copy(SCRIPT, tmp_path)
    shutil.copy(coturn.SETTINGS, tmp_path)
    variables = program.environment | {
        "TURN_ADDRESS": OWN,
        "TURN_PASSWORD": "shared",
        "TMPDIR": str(tmp_path),
    }
    variables["PATH"] += f":{program.path.parent}"
    command = ["sh", script, f"--listening-ip={RELAY_HOST}", f"--listening-port={port}"]
    config = Config(turn_url=(f"turn:{RELAY_HOST}:{port}",), turn_secret="shared")
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as relay:
        try:
            peers = [SOMEONE, OWN, *PRIVATE, *NEVER]
            found = eventually(lambda: allowed(port, credentials(config), peers), ignoring=OSError)
            assert (found, diagnose_relay(config).level) == ([SOMEONE, OWN], "ok")
        finally:
            relay.kill()
    assert diagnose_relay(config).level == "problem"


def test_the_public_address_comes_from_the_settings_and_is_never_a_private_one():
    def facts(**settings):
        config = Config(turn_port=3478, **settings)
        return coturn.public_address(config), config.turn_listens_on, diagnose_relay(config).level

    assert facts() == (None, "127.0.0.1", "warning")
    assert facts(public_url=f"https://{OWN}/watch") == (OWN, "0.0.0.0", "ok")
    assert facts(turn_address="168.63.129.16")[0] is None
    assert facts(turn_address="192.168.1.5", turn_host="192.168.1.5") == (None, "192.168.1.5", "warning")
    [server] = ice_servers(Config(turn_port=3478, turn_secret="s"), "https://[2001:db8::1]:8443/a", "ann", 0)
    assert (server.urls[0], server.username) == ("stun:[2001:db8::1]:3478", f"{CREDENTIAL_SECONDS}:ann")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: Config(turn_url=("turn:a",)), "MATINEE_TURN_SECRET"),
        (lambda: Config(turn_url=("turn:a",), turn_port=3478), "not both"),
        (lambda: Config(turn_address="a"), "need --turn-port"),
        (lambda: parse_turn_address("a:3478"), "no port"),
        (lambda: parse_turn_secret("a\nallow-loopback-peers"), "no spaces"),
        *((lambda url=url: parse_turn_url(url), "as in") for url in ("turn://a", "a:3478", "turn:a:70000")),
        (lambda: parse_turn_url("turn:a,stun:a?transport=udp"), "as in"),
    ],
)
def test_a_mistake_in_the_options_is_explained(mistake, words):
    with pytest.raises(ClickException, match=words):
        mistake()
