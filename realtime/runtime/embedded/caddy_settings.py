"""What Caddy is told, where it listens, and where it keeps the certificate."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from realtime.config import Config
from realtime.network import http_url

DEFAULT_AUTHORITY = "https://acme-v02.api.letsencrypt.org/directory"
RENEWAL_CHECK_SECONDS = 60.0
MAX_LOG_MEGABYTES = 5
"""Anyone can add to the log, by asking for a proof that was never ordered."""
_HTTPS_ONLY_SECONDS = 30 * 86400
# Even without an access log, these would quote failed requests, and some addresses hold a secret.
_QUOTING_REQUESTS = ["http.log", "http.handlers", "http.stdlib"]


@dataclass(frozen=True)
class Site:
    name: str
    public_port: int
    host: str
    """Where Caddy listens. Empty is every address."""
    https_port: int
    http_port: int
    authority: str
    folder: Path

    @classmethod
    def of(cls, config: Config) -> Self:
        name, _, port = (config.domain or "").partition(":")
        public_port = int(port or 443)
        return cls(
            name,
            public_port,
            config.https_host or "",
            config.https_port or public_port,
            config.http_port or 80,
            config.acme_directory or DEFAULT_AUTHORITY,
            config.data_dir.expanduser().absolute() / "caddy",
        )

    @property
    def proving_port(self) -> int:
        """The one port on which the authority checks the name. It can use only 443 and 80.

        With 443 alone, a certificate also shows that visitors can get in.
        """
        return 443 if self.public_port == 443 else 80

    @property
    def log(self) -> Path:
        return self.folder.with_suffix(".log")

    @property
    def certificate(self) -> Path:
        """Caddy names the folder after the authority's URL. The key lies beside this file."""
        url = urlsplit(self.authority.lower())
        issuer = f"{url.netloc.rpartition('@')[2]}/{url.path.strip('/')}".rstrip("/")
        issuer = re.sub(r"[^\w@.-]", "", re.sub("[:/]", "-", issuer).replace("+", "_plus_"))
        return self.folder / "certificates" / issuer / self.name / f"{self.name}.crt"


def _address(host: str, port: int) -> str:
    return http_url(host, port).removeprefix("http://")


def _server(site: Site, port: int, handler: dict[str, Any]) -> dict[str, Any]:
    return {
        "listen": [_address(site.host, port)],
        "routes": [{"handle": [handler]}],
        "automatic_https": {"disable": True},  # It would add authorities of its own choice.
        "protocols": ["h1", "h2"],  # HTTP/3 would need a UDP port too.
        "read_header_timeout": "30s",
    }


def _issuer(site: Site, root: Path | None) -> dict[str, Any]:
    issuer: dict[str, Any] = {
        "module": "acme",
        "ca": site.authority,
        "challenges": {
            "bind_host": site.host,
            "tls-alpn": {"disabled": site.proving_port != 443, "alternate_port": site.https_port},
            "http": {"disabled": site.proving_port != 80, "alternate_port": site.http_port},
        },
    }
    if site.authority != DEFAULT_AUTHORITY:
        issuer["test_ca"] = site.authority  # Where it tries again after a failure.
    if root:
        issuer["trusted_roots_pem_files"] = [str(root.absolute())]
    return issuer


def caddy_settings(config: Config) -> dict[str, Any]:
    site = Site.of(config)
    proxy: dict[str, Any] = {
        "handler": "reverse_proxy",
        "upstreams": [{"dial": _address(config.host, config.port)}],
        # Not -1, with which a request would go on after its visitor has left.
        "flush_interval": "10ms",
        "transport": {
            "protocol": "http",
            "compression": False,
            "dial_timeout": "30s",
            "keep_alive": {
                "idle_timeout": "60s",  # Before the node closes it.
                "max_idle_conns_per_host": 512,  # Otherwise 2, and a crowd would use up the ports.
            },
        },
    }
    if site.public_port == 443:  # Browsers apply it to every port, and 443 may be someone else's.
        strict = {"Strict-Transport-Security": [f"max-age={_HTTPS_ONLY_SECONDS}"]}
        proxy["headers"] = {"response": {"set": strict}}
    redirect = {
        "handler": "static_response",
        "status_code": 308,
        "headers": {"Location": [f"https://{config.domain}{{http.request.uri}}"]},
    }
    policy = {"issuers": [_issuer(site, config.acme_root)]}
    log = {
        "exclude": _QUOTING_REQUESTS,
        "encoder": {"format": "json"},
        "writer": {
            "output": "file",
            "filename": str(site.log),
            "roll_size_mb": MAX_LOG_MEGABYTES,
            "roll_keep": 1,
        },
    }
    return {
        "admin": {"disabled": True, "config": {"persist": False}},
        "logging": {"logs": {"default": log}},
        "storage": {"module": "file_system", "root": str(site.folder)},
        "apps": {
            "http": {
                "http_port": site.http_port,
                "https_port": site.https_port,
                "grace_period": "2s",  # The nodes have stopped by then.
                "servers": {
                    "https": _server(site, site.https_port, proxy) | {"tls_connection_policies": [{}]},
                    "http": _server(site, site.http_port, redirect),
                },
            },
            "tls": {
                "certificates": {"automate": [site.name]},
                "automation": {"policies": [policy], "renew_interval": f"{RENEWAL_CHECK_SECONDS}s"},
            },
            # For a name such as films.internal, Caddy would add a root of its own to the system's.
            "pki": {"certificate_authorities": {"local": {"install_trust": False}}},
        },
    }
