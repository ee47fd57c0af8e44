"""Serves the browser client, and says what browsers may do with any reply."""

import asyncio
import gzip
import html
import mimetypes
import re
from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path

from aiohttp import hdrs, web

from realtime.config import Config
from realtime.errors import Refusal
from realtime.files import path_exists
from realtime.network import http_url, network_hosts
from realtime.transports.http.callers import ENGINE, is_from_this_machine, path_prefix
from realtime.transports.http.cards import with_card

CLIENT = Path(__file__).with_name("client")
NOTICES = CLIENT / "third-party-notices.txt"
_ASSET_NAME = re.compile(r"[\w-][\w.-]{0,120}", re.ASCII)
_ASSET_TYPES = mimetypes.MimeTypes()  # Python's own table, whatever the system's says.
_ASSET_TYPES.add_type("text/javascript", ".js")
_ASSET_TYPES.add_type("font/woff2", ".woff2")
_REFUSED_CODING = re.compile(r";q=0(?:\.0*)?$")
_ASSET_CHUNK_BYTES = 2**16
"""A client that does not read holds one or two."""
# Media may come from anywhere, and streaming players fetch it with scripts. Code comes only from the server,
# apart from YouTube's player.
_CONTENT_SECURITY_POLICY = {
    "default-src": "'none'",
    "script-src": "'self' https://www.youtube.com",
    "style-src": "'self'",
    "img-src": "'self' data:",
    "manifest-src": "'self'",
    "media-src": "http: https: blob: data:",  # hls.js starts a subtitle track from a data: address.
    "connect-src": "'self' http: https: blob:",
    "worker-src": "'self' blob:",
    "frame-src": "https://www.youtube.com https://www.youtube-nocookie.com",
    "base-uri": "'self'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
}

SECURITY_HEADERS = {
    "Content-Security-Policy": "; ".join(
        f"{name} {value}" for name, value in _CONTENT_SECURITY_POLICY.items()
    ),
    "X-Content-Type-Options": "nosniff",
    # Some media hosts refuse a Referer from another site. YouTube needs one, so its frame has its own policy.
    "Referrer-Policy": "same-origin",
}

_DATA_POLICY = "default-src 'none'; img-src 'self'; media-src 'self'; frame-ancestors 'none'"
DATA_HEADERS = SECURITY_HEADERS | {"Content-Security-Policy": _DATA_POLICY, "Cache-Control": "no-store"}
"""For a reply that names no others. A tab may show a picture or a film, and run nothing."""

# A worker obeys the policy of its own script. So the one that draws ASS may compile WebAssembly, which the
# page may not, and can reach no other server.
_ASS_WORKER = "ass-worker-"
_ASS_WORKER_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'wasm-unsafe-eval'; connect-src 'self'"
}
# An asset's name holds a hash of its content.
_ASSET_HEADERS = SECURITY_HEADERS | {
    "Cache-Control": "public, max-age=31536000, immutable",
    "Vary": "Accept-Encoding",
}
_PAGE_HEADERS = SECURITY_HEADERS | {"Cache-Control": "no-cache"}


def _site_facts(request: web.Request, config: Config) -> dict[str, str]:
    """What the page cannot tell from its own address. `static/src/net/site.ts` reads them."""
    facts = {"syncplay-port": str(config.syncplay_port)} if config.syncplay_port else {}
    if config.public_url:
        facts["public-url"] = config.public_url
    elif is_from_this_machine(request) and (hosts := network_hosts(config.host)):
        facts["network-url"] = http_url(hosts[0], request.get_extra_info("sockname", ("", config.port))[1])
    return facts


async def handle_page(request: web.Request) -> web.Response:
    try:
        page = (CLIENT / "index.html").read_text(encoding="utf-8")
    except FileNotFoundError:
        raise Refusal("client.not_built") from None
    # Every URL in the client is relative to this. Without a known prefix, a relative base fits any.
    prefix = path_prefix(config := request.app[ENGINE].services.config)
    base = f"{prefix}/" if prefix else "../" if "room" in request.match_info else "./"
    page = page.replace('<base href="./"', f'<base href="{html.escape(base)}"', 1)
    for name, value in _site_facts(request, config).items():
        page = page.replace("</head>", f'<meta name="{name}" content="{html.escape(value)}"></head>', 1)
    page = await with_card(request, page)
    return web.Response(text=page, content_type="text/html", headers=_PAGE_HEADERS)


async def handle_notices(_request: web.Request) -> web.StreamResponse:
    """The licences of what the client bundles, which its build collects."""
    if not path_exists(NOTICES):
        raise Refusal("client.not_built")
    headers = _PAGE_HEADERS | {"Content-Type": "text/plain; charset=utf-8"}
    return web.FileResponse(NOTICES, _ASSET_CHUNK_BYTES, headers=headers)


def _accepted_codings(request: web.Request) -> set[str]:
    offers = request.headers.get(hdrs.ACCEPT_ENCODING, "").lower().replace(" ", "").split(",")
    return {offer.partition(";")[0] for offer in offers if not _REFUSED_CODING.search(offer)}


async def handle_asset(request: web.Request) -> web.StreamResponse:
    """The build leaves NAME.gz in place of each asset, and NAME.br beside some."""
    name = request.match_info["name"]
    packed = CLIENT / "assets" / f"{name}.gz"
    if not (_ASSET_NAME.fullmatch(name) and path_exists(packed)):
        raise web.HTTPNotFound
    headers = _ASSET_HEADERS | (_ASS_WORKER_HEADERS if name.startswith(_ASS_WORKER) else {})
    headers[hdrs.CONTENT_TYPE] = _ASSET_TYPES.guess_type(name)[0] or "application/octet-stream"
    # Left to choose, `FileResponse` would ignore a refusal, and miss files that an installer has linked.
    accepted = _accepted_codings(request)
    for coding, file in (("br", packed.with_suffix(".br")), ("gzip", packed)):
        if coding in accepted and path_exists(file):
            headers[hdrs.CONTENT_ENCODING] = coding
            return web.FileResponse(file, _ASSET_CHUNK_BYTES, headers=headers)
    content = memoryview(await asyncio.to_thread(_unpack, packed))

    async def chunks() -> AsyncIterator[memoryview]:
        for start in range(0, len(content), _ASSET_CHUNK_BYTES):
            yield content[start : start + _ASSET_CHUNK_BYTES]

    return web.Response(body=chunks(), headers=headers | {hdrs.CONTENT_LENGTH: str(len(content))})


@cache
def _unpack(packed: Path) -> bytes:
    """For the few programs that take no gzip. Every browser does."""
    return gzip.decompress(packed.read_bytes())
