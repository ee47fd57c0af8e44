"""Turns Caddy's failures into one sentence that says what to do."""

import json
import re

from realtime.runtime.embedded.caddy_settings import Site

_NO_CERTIFICATE = "could not get certificate from issuer"
_MAX_DETAIL = 400


def _option(site: Site, port: int) -> str:
    return "--https-port" if port == site.https_port else "--http-port"


def port_in_use(site: Site, port: int) -> str:
    return (
        f"--domain needs port {port}, which is already in use: stop what is using it, put Matinee behind "
        f"that server with --public-url instead, or have your router forward to another {_option(site, port)}."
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


def authority_error(line: bytes) -> str | None:
    """The reason, if this line of Caddy's log tells of a failure to get or renew the certificate."""
    try:
        record = json.loads(line)
    except ValueError:
        return None
    if not isinstance(record, dict) or record.get("msg") != _NO_CERTIFICATE:
        return None
    return " ".join(str(record.get("error")).split())


def explain_refusal(site: Site, error: str) -> str:
    """The kinds of error are those of RFC 8555, section 6.7."""
    found = re.search(r"urn:ietf:params:acme:error:(\w+)(?: - (.*))?", error)
    kind, detail = (found[1], found[2] or found[1]) if found else ("", error)
    name, port, said = site.name, site.proving_port, detail[:_MAX_DETAIL]
    if kind == "dns" or (kind and "could not resolve" in detail.lower()):
        return (
            f"The certificate authority finds no address for {name} ({said}): "
            "give that name an A record in DNS, with this machine's public address."
        )
    if kind == "connection":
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
