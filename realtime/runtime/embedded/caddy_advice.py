"""Turns Caddy's failures into one sentence that says what to do."""

import json
import re
from collections.abc import Iterable, Iterator

from realtime.runtime.embedded.caddy_settings import Site

_KIND = re.compile(r"urn:ietf:params:acme:error:(\w+)")
_MAX_DETAIL = 400


def _option(site: Site, port: int) -> str:
    return "--https-port" if port == site.https_port else "--http-port"


def port_in_use(site: Site, port: int) -> str:
    return (
        f"--domain needs port {port}, which is already in use: stop what is using it, put Matinee behind "
        "that server with --public-url instead, "
        f"or have your router forward to another {_option(site, port)}."
    )


def explain_start(site: Site, error: str) -> str:
    match re.findall(r":(\d+): bind: (permission denied|address already in use)", error):
        case [(port, "permission denied"), *_]:
            return (
                f"This user may not listen on port {port}: use the systemd unit, allow it with "
                f"`sudo sysctl net.ipv4.ip_unprivileged_port_start={min(site.http_port, site.https_port)}`, "
                f"or have your router forward to an {_option(site, int(port))} of 1024 or above."
            )
        case [(port, _), *_]:
            return port_in_use(site, int(port))
    return error


def explain_refusals(site: Site, lines: Iterable[bytes]) -> Iterator[str]:
    """One sentence for each failure to get or renew the certificate, among these lines of Caddy's log."""
    kind = detail = ""
    for line in lines:
        try:
            record = json.loads(line)
        except ValueError:
            continue
        match record:
            # When the authority's check fails, the last line may say only that no other check is left.
            case {"msg": "challenge failed", "problem": {"type": str(kind), "detail": str(detail)}}:
                pass
            case {"msg": "challenge failed", "problem_type": str(kind), "error": str(detail)}:  # Debian's.
                pass
            case {"msg": "could not get certificate from issuer", "error": str(error)}:
                found, said = _KIND.search(kind or error), " ".join((detail or error).split())
                yield _explain(site, found[1] if found else "", said[:_MAX_DETAIL])
                kind = detail = ""


def _explain(site: Site, kind: str, said: str) -> str:
    """The kinds of error are those of RFC 8555, section 6.7."""
    name, port = site.name, site.proving_port
    if kind == "dns" or (kind and "could not resolve" in said.lower()):
        return (
            f"The certificate authority finds no address for {name} ({said}): "
            "give that name an A record in DNS, with this machine's public address."
        )
    if kind == "connection" or (kind and "failed to connect" in said.lower()):
        local = site.https_port if port == 443 else site.http_port
        return (
            f"The certificate authority cannot connect to port {port} of {name} ({said}): "
            f"open it in the firewall, have your router forward it to port {local} of this machine, "
            "and check that the name's A and AAAA records hold this machine's public address."
        )
    if kind in ("unauthorized", "tls", "incorrectResponse"):
        return (
            f"Another server answers on port {port} of {name} ({said}): point that name's A and AAAA records "
            "in DNS at this machine's public address, with no other proxy in between."
        )
    if kind == "rateLimited":
        return f"The certificate authority was asked too often for {name} ({said}): leave Matinee running."
    if kind:
        return f"The certificate authority refuses {name} ({said}): fix that, or choose another --domain."
    return (
        f"The certificate authority at {site.authority} cannot be asked ({said}): "
        "check this machine's connection, and any --acme-directory and --acme-root."
    )
