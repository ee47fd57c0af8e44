"""The addresses that a node listens on: whether they are free, and what to tell the user."""

import errno
import socket

from click import ClickException

_EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}


def check_free(host: str, port: int, option: str) -> None:
    """Fail before any download or start, rather than after them."""
    try:
        addresses = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (socket.gaierror, UnicodeError):
        raise _not_this_machine(host) from None
    unusable = 0
    for family, kind, protocol, _, address in addresses:
        try:
            with socket.socket(family, kind, protocol) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind(address)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise ClickException(
                    f"Port {port} is already in use: stop what is using it, or choose another {option}."
                ) from None
            if error.errno == errno.EACCES:
                raise ClickException(
                    f"This user may not listen on port {port}: choose a {option} of 1024 or above."
                ) from None
            unusable += 1  # `localhost` may also name an IPv6 address on a machine without IPv6.
    if unusable == len(addresses):
        raise _not_this_machine(host)


def address_to_open(host: str, port: int) -> str:
    host = _EVERY_INTERFACE.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _not_this_machine(host: str) -> ClickException:
    return ClickException(
        f"{host!r} is not an address of this machine: use --host 127.0.0.1, or 0.0.0.0 to let others in."
    )
