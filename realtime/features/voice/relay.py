"""The STUN and TURN servers that a browser is given, with credentials as coturn's `use-auth-secret` wants."""

import base64
import hmac
from urllib.parse import urlsplit

import msgspec

from realtime.config import Config

CREDENTIAL_SECONDS = 600


class IceServer(msgspec.Struct, frozen=True):
    """As `RTCPeerConnection` takes it."""

    urls: list[str]
    username: str
    credential: str


def _urls(config: Config, base_url: str) -> list[str]:
    if not config.turn_port:
        return list(config.turn_url)
    host = config.turn_address or urlsplit(base_url).hostname or ""
    place = f"[{host}]:{config.turn_port}" if ":" in host else f"{host}:{config.turn_port}"
    return [f"stun:{place}", f"turn:{place}", f"turn:{place}?transport=tcp"]


def ice_servers(config: Config, base_url: str, user: str, now: float) -> list[IceServer]:
    if not (config.turn_secret and (urls := _urls(config, base_url))):
        return []
    username = f"{int(now) + CREDENTIAL_SECONDS}:{user}"
    digest = hmac.digest(config.turn_secret.encode(), username.encode(), "sha1")
    return [IceServer(urls, username, base64.b64encode(digest).decode())]
