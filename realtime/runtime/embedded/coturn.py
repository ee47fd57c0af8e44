"""The coturn that `--turn-port` starts, for STUN and TURN. One serves all of a server's workers."""

import os
import re
import secrets
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path
from urllib.parse import urlsplit

import structlog

from realtime.config import Config
from realtime.network import EVERY_ADDRESS
from realtime.runtime.embedded.process import ServerProcess, supervised
from realtime.runtime.embedded.programs import Program, find_coturn
from realtime.runtime.embedded.system import Account, EmbeddedError

log = structlog.get_logger(__name__)

SETTINGS = Path(__file__).with_name("coturn.conf")
NO_PUBLIC_ADDRESS = (
    "The relay for voice does not know its public address, which it needs behind a router or in a cloud: "
    "give it with --turn-address."
)


def _is_denied(address: str) -> bool:
    ranges = re.findall(r"^denied-peer-ip=([\d.]+)-([\d.]+)$", SETTINGS.read_text("utf-8"), re.MULTILINE)
    return any(IPv4Address(first) <= IPv4Address(address) <= IPv4Address(last) for first, last in ranges)


def public_address(config: Config) -> str | None:
    """From the settings and DNS alone. Finding it out would mean asking someone else's server."""
    if name := config.turn_address or urlsplit(config.public_url or "").hostname:
        with suppress(OSError, UnicodeError):
            return None if _is_denied(address := socket.gethostbyname(name)) else address
    return None


def _settings(config: Config, address: str | None) -> str:
    lines = [f"static-auth-secret={config.turn_secret}"]
    if address:
        # Left to itself, coturn would turn this address into its private one, and so refuse two people who
        # are both relayed. Allowing the private one would open all of this machine's UDP ports to them.
        lines += [f"external-ip={address}/{address}", f"external-ip={address}"]
    return "\n".join([SETTINGS.read_text("utf-8"), *lines, ""])


def _guards() -> list[str]:
    """coturn carries on if it cannot read its file, but stops at an argument that it does not know."""
    pattern = r"^(?:use-auth-secret|no-tcp-relay|denied-peer-ip=.+)$"
    return [f"--{line}" for line in re.findall(pattern, SETTINGS.read_text("utf-8"), re.MULTILINE)]


def _listeners(config: Config) -> list[str]:
    if config.turn_listens_on in EVERY_ADDRESS:
        return []
    found = socket.getaddrinfo(config.turn_listens_on, None, type=socket.SOCK_STREAM)
    # `localhost` may also name an IPv6 address on a machine without IPv6.
    return [min((family, str(address[0])) for family, *_, address in found)[1]]


def _accepts_connections(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def _start(program: Program, config: Config, settings: str) -> ServerProcess:
    assert config.turn_port is not None
    data_dir, account = config.data_dir.expanduser().absolute(), Account.for_servers(users=("nobody",))
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder, file = data_dir / "coturn", f"{config.turn_port}.conf"
    account.own_folder(folder)
    (folder / file).unlink(missing_ok=True)
    with open(folder / file, "x", encoding="utf-8", opener=partial(os.open, mode=0o600)) as output:
        os.fchown(output.fileno(), account.uid, -1)
        output.write(settings)
    hosts = _listeners(config)
    arguments = ["-c", file, *_guards(), f"--listening-port={config.turn_port}"]
    arguments += [f"--{kind}-ip={host}" for host in hosts for kind in ("listening", "relay")]
    server = ServerProcess(
        program,
        arguments,
        folder=folder,
        log=data_dir / "coturn.log",
        stop_signal=signal.SIGKILL,  # It stores nothing, and takes seconds over any other.
        account=account,
    )
    server.wait_until(partial(_accepts_connections, hosts[0] if hosts else "127.0.0.1", config.turn_port))
    return server


@contextmanager
def own_relay(config: Config) -> Iterator[Config]:
    """Run coturn until the block ends, if the settings ask for it. Yields them with its secret."""
    if not config.turn_port:
        yield config
        return
    config = replace(config, turn_secret=config.turn_secret or secrets.token_hex(32))
    if not (address := public_address(config)):
        log.warning(NO_PUBLIC_ADDRESS)
    program, settings = find_coturn(), _settings(config, address)

    def start() -> ServerProcess:
        try:
            return _start(program, config, settings)
        except OSError as error:
            raise EmbeddedError(
                f"Cannot use {error.filename or config.data_dir} for coturn ({error.strerror}): "
                "fix that, or choose another --data-dir."
            ) from error

    with supervised("coturn", start):
        yield config
