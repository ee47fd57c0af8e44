"""Pebble, an authority for tests, on loopback. It looks names up only in a DNS server of its own."""

import json
import signal
import ssl
import urllib.request
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from deploy.programs import find_program
from realtime.runtime.embedded.process import ServerProcess
from tests.support.servers import free_port
from tests.syncplay.certificates import Pair

_NO_DELAYS = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0", "PEBBLE_AUTHZREUSE": "0"}


def _fetch(url, body=None, trust=None):
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
    )
    with opener.open(url, body and json.dumps(body).encode(), timeout=60) as reply:
        return reply.read().decode()


def _answers(url, body=None, trust=None):
    try:
        _fetch(url, body, trust)
    except OSError:
        return False
    return True


@dataclass(frozen=True)
class Authority:
    directory: str
    root: Path
    https_port: int
    """Where it looks for port 443, as if a router forwarded that."""
    http_port: int
    trust: ssl.SSLContext
    """A client's context that accepts the certificates that it issues, and no others."""
    dns: str

    def point(self, name, address):
        _fetch(f"{self.dns}/clear-a", {"host": name})
        _fetch(f"{self.dns}/add-a", {"host": name, "addresses": [address]})

    @property
    def settings(self):
        ports = {"https_port": self.https_port, "http_port": self.http_port}
        return {"acme_directory": self.directory, "acme_root": self.root, "https_host": "127.0.0.1", **ports}

    @property
    def options(self):
        return [f"--{name.replace('_', '-')}={value}" for name, value in self.settings.items()]


@contextmanager
def running_pebble(folder, valid_seconds=86400):
    pebble = replace(find_program("pebble", "pebble"), variables=_NO_DELAYS)
    acme, management, dns, dns_management, https, http = (free_port() for _ in range(6))
    own = Pair.make()
    chain, key = own.write(folder).values()
    settings = {
        "listenAddress": f"127.0.0.1:{acme}",
        "managementListenAddress": f"127.0.0.1:{management}",
        "certificate": str(chain),
        "privateKey": str(key),
        "httpPort": http,
        "tlsPort": https,
        "certificateValidityPeriod": valid_seconds,
    }
    (folder / "pebble.json").write_text(json.dumps({"pebble": settings}))
    resolver = f"127.0.0.2:{dns}"  # `free_port` holds that UDP port on 127.0.0.1.
    # By default it listens on every address, for more than DNS, and knows every name.
    only_dns = [f"-{name}=" for name in ("http01", "https01", "tlsalpn01", "defaultIPv4", "defaultIPv6")]
    only_dns += [f"-dns01={resolver}", f"-management=127.0.0.1:{dns_management}"]
    dns_url, root_url = f"http://127.0.0.1:{dns_management}", f"https://localhost:{management}/roots/0"
    directory = f"https://localhost:{acme}/dir"
    with ExitStack() as stack:

        def start(program, *arguments):
            log = folder / f"{program.path.name}.log"
            server = ServerProcess(program, arguments, folder=folder, log=log, stop_signal=signal.SIGKILL)
            stack.callback(server.stop)
            return server

        names = start(pebble.sibling("pebble-challtestsrv"), *only_dns)
        issuer = start(pebble, "-config=pebble.json", f"-dnsserver={resolver}")
        names.wait_until(lambda: _answers(f"{dns_url}/clear-a", {"host": "any.test"}))
        issuer.wait_until(lambda: all(_answers(url, trust=own.trust) for url in (directory, root_url)))
        trust = ssl.create_default_context(cadata=_fetch(root_url, trust=own.trust))
        yield Authority(directory, chain, https, http, trust, dns_url)
