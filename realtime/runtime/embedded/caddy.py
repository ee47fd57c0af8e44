"""The Caddy that `--domain` starts, for HTTPS and its certificate. One serves all of a server's workers.

It runs as Matinee's own user, whose right to ports 80 and 443 it needs, and who reads its key for Syncplay.
"""

import json
import os
import signal
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import structlog
from click import ClickException

from realtime.config import Config
from realtime.network import EVERY_ADDRESS
from realtime.runtime.embedded import caddy_advice as advice
from realtime.runtime.embedded.caddy_settings import DEFAULT_AUTHORITY, Site, caddy_settings
from realtime.runtime.embedded.process import ServerProcess, supervised
from realtime.runtime.embedded.programs import Program, find_caddy
from realtime.runtime.embedded.system import EmbeddedError
from realtime.runtime.host import PortForbidden, PortInUse, check_free, reserved_port

log = structlog.get_logger(__name__)

FIRST_CHECK_SECONDS = 0.25
"""Until there is a certificate, when someone is waiting to hear of it."""
_LATER_CHECK_SECONDS = 60
_PRIVATE_ENDINGS = (".local", ".localhost", ".internal", ".lan", ".home", ".home.arpa", ".test", ".invalid")


def check_site(config: Config) -> None:
    """Refuse what cannot work, before anything is downloaded or started."""
    site = Site.of(config)
    if site.authority == DEFAULT_AUTHORITY and ("." not in site.name or site.name.endswith(_PRIVATE_ENDINGS)):
        raise ClickException(
            f"No public authority certifies {site.name}: give a --domain that you have registered, "
            "or your own authority's --acme-directory."
        )
    taken = [config.port, config.metrics_port, config.syncplay_port, config.turn_port]
    for port, option in ((site.https_port, "--https-port"), (site.http_port, "--http-port")):
        if port in taken:
            raise ClickException(f"--domain needs port {port} for itself: give the other use another port.")
        taken.append(port)
        try:  # Caddy itself would silently share a port with another Caddy.
            check_free(site.host, port, option, "--https-host")
        except PortInUse:
            raise ClickException(advice.port_in_use(site, port)) from None
        except PortForbidden:
            continue  # The system's Caddy may have that right of its own.


def has_certificate(site: Site) -> bool:
    """Whether Caddy now shows one that has not expired. Whom it is signed by is for browsers to judge."""
    from cryptography import x509  # Not at the top, where every command would wait for it.

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # The default one would read every root, each time.
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    host = "127.0.0.1" if site.host in EVERY_ADDRESS else site.host
    with (
        suppress(OSError),
        socket.create_connection((host, site.https_port), timeout=5) as plain,
        context.wrap_socket(plain, server_hostname=site.name) as secure,
    ):
        shown = x509.load_der_x509_certificate(secure.getpeercert(binary_form=True) or b"")
        return shown.not_valid_after_utc > datetime.now(UTC)
    return False


class _Log:
    """The lines that Caddy writes from now on."""

    def __init__(self, site: Site) -> None:
        self._path, self._file, self._offset = site.log, 0, 0
        self.new_lines()

    def new_lines(self) -> list[bytes]:
        with suppress(OSError), self._path.open("rb") as file:
            now = os.fstat(file.fileno())
            if now.st_ino != self._file or now.st_size < self._offset:  # A full log is set aside.
                self._file, self._offset = now.st_ino, 0
            file.seek(self._offset)
            whole, end, _ = file.read().rpartition(b"\n")
            self._offset += len(whole + end)
            return whole.splitlines()
        return []


def _start(program: Program, config: Config) -> ServerProcess:
    site = Site.of(config)
    output, file = _Log(site), site.folder / "settings.json"
    try:
        site.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        site.folder.mkdir(mode=0o700, exist_ok=True)
        site.folder.chmod(0o700)
        file.write_text(json.dumps(caddy_settings(config), indent=2), "utf-8")
        homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(site.folder))
        server = ServerProcess(
            replace(program, variables=homes),
            ["run", "--config", file.name],
            folder=site.folder,
            log=site.log,
            stop_signal=signal.SIGTERM,
        )
        server.wait_until(lambda: any(b"serving initial config" in line for line in output.new_lines()))
    except OSError as error:
        raise EmbeddedError(
            f"Cannot use {error.filename or site.folder} for Caddy ({error.strerror}): "
            "fix that, or choose another --data-dir."
        ) from error
    except EmbeddedError as error:
        raise EmbeddedError(advice.explain_start(site, error.message)) from None
    return server


@contextmanager
def _reporting_refusals(site: Site, output: _Log) -> Iterator[None]:
    stopping = threading.Event()

    def lines() -> Iterator[bytes]:
        certified = False
        while not stopping.wait(_LATER_CHECK_SECONDS if certified else FIRST_CHECK_SECONDS):
            yield from output.new_lines()
            certified = certified or has_certificate(site)

    def watch() -> None:
        for sentence in advice.explain_refusals(site, lines()):
            log.error(sentence)

    thread = threading.Thread(target=watch, name="read Caddy's log", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


@contextmanager
def own_proxy(config: Config) -> Iterator[Config]:
    """Run Caddy until the block ends, if the settings ask for it. Yields them with its certificate."""
    if not config.domain:
        yield config
        return
    site, program = Site.of(config), find_caddy()
    if config.syncplay_port and not config.syncplay_cert:
        chain = site.certificate
        config = replace(config, syncplay_cert=chain, syncplay_key=chain.with_suffix(".key"))
    with ExitStack() as stack:
        config = replace(config, port=config.port or stack.enter_context(reserved_port(config.host)))
        output = _Log(site)
        stack.enter_context(supervised("Caddy", partial(_start, program, config)))
        stack.enter_context(_reporting_refusals(site, output))
        yield config
