"""Which addresses only this machine can open, and which others on its network can."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

import ifaddr

_VERSIONS = {"0.0.0.0": (4,), "::": (6,), "": (4, 6)}
"""What each way to say "every address" listens on."""
EVERY_ADDRESS = tuple(_VERSIONS)
LISTEN_BACKLOG = 4096
"""All the clients of a node that died arrive at once."""
# These lead only to the machine's own containers and virtual machines.
_INNER_INTERFACES = ("docker", "br-", "veth", "virbr", "vboxnet", "vmnet", "lxc", "lxd", "podman", "cni")
_WIRED_OR_WIRELESS = ("en", "eth", "wl")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_safe_url(url: str, *, loopback_too: bool = True) -> bool:
    """Whether nobody on the network can read or change what is sent to it."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_local = loopback_too and url.startswith("http://") and is_loopback(parts.hostname or "")
    return bool(parts.hostname) and "@" not in parts.netloc and (url.startswith("https://") or is_local)


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def network_hosts(listening_on: str) -> list[str]:
    """Where others may reach a server, the likeliest first. It asks the kernel, and sends nothing."""
    if listening_on not in _VERSIONS:
        return [] if is_loopback(listening_on) else [listening_on]
    interfaces = (
        (adapter.name, each.ip if isinstance(each.ip, str) else each.ip[0])
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
    )
    return choose_hosts(interfaces, _VERSIONS[listening_on])


def choose_hosts(interfaces: Iterable[tuple[str, str]], versions: tuple[int, ...]) -> list[str]:
    """One address for each interface, given as pairs of a name and an address."""
    best: dict[str, str] = {}
    for name, host in sorted(interfaces, key=lambda pair: ":" in pair[1]):
        address = ip_address(host)
        outward = not (address.is_loopback or address.is_link_local or name.startswith(_INNER_INTERFACES))
        if outward and address.version in versions:
            best.setdefault(name, host)
    return [best[name] for name in sorted(best, key=lambda name: not name.startswith(_WIRED_OR_WIRELESS))]
