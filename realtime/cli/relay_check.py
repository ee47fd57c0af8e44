"""What `matinee doctor` says about the relay for voice."""

import secrets
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from consistency import Finding
from realtime.config import Config
from realtime.runtime.embedded.coturn import NO_PUBLIC_ADDRESS, public_address

_BINDING_REQUEST = bytes.fromhex("000100002112a442")
_STUN_PORT = 3478
_TRIES = 3


def _answers(url: str) -> bool:
    """Whether it answers a STUN request over UDP, which needs no credentials."""
    place, request_id = urlsplit(url.replace(":", "://", 1)), secrets.token_bytes(12)
    for _ in range(_TRIES):
        with suppress(OSError, UnicodeError):
            family, *_, address = socket.getaddrinfo(place.hostname, place.port or _STUN_PORT)[0]
            with socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.settimeout(1)
                probe.connect(address)
                probe.send(_BINDING_REQUEST + request_id)
                return request_id in probe.recv(2048)
    return False


def diagnose_relay(config: Config) -> Finding:
    if config.turn_port:
        if address := public_address(config):
            return Finding("ok", f"The relay for voice will be reached at {address}:{config.turn_port}.")
        return Finding("warning", NO_PUBLIC_ADDRESS)
    if not config.turn_url:
        return Finding("ok", "Voice has no relay, so it may work only within one network: see --turn-port.")
    over_udp = [url for url in config.turn_url if url.startswith(("stun:", "turn:")) and "=tcp" not in url]
    if not over_udp:
        return Finding("warning", "No --turn-url uses UDP, which suits voice best: add one like turn:HOST.")
    if silent := [url for url in over_udp if not _answers(url)]:
        return Finding("problem", f"{silent[0]} does not answer: check that coturn runs, and the firewall.")
    return Finding("ok", "The relay for voice answers. Its secret was not checked.")
