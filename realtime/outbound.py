"""Requests that the server itself makes: bounded in time and size, and never redirected."""

from collections.abc import Mapping
from typing import NamedTuple

import aiohttp

MAX_SECONDS = 10
MAX_BYTES = 2**20


class NoAnswer(Exception):
    """Its text is a short cause, which repeats nothing that was sent or received."""


class Answer(NamedTuple):
    status: int
    body: bytes


async def fetch(url: str, headers: Mapping[str, str] = {}, form: Mapping[str, str] | None = None) -> Answer:
    """A GET, or with a form, a POST."""
    timeout, method = aiohttp.ClientTimeout(total=MAX_SECONDS), "GET" if form is None else "POST"
    headers = {"Accept": "application/json", "Accept-Encoding": "identity", **headers}
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, auto_decompress=False) as session,
            session.request(method, url, headers=headers, data=form, allow_redirects=False) as reply,
        ):
            body = bytearray()
            async for chunk in reply.content.iter_any():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise NoAnswer("the answer is too large")
            return Answer(reply.status, bytes(body))
    except TimeoutError:
        raise NoAnswer(f"no answer came in {MAX_SECONDS} s") from None
    except aiohttp.ClientSSLError:
        raise NoAnswer("its certificate is not trusted, or TLS failed") from None
    except aiohttp.ClientConnectorDNSError:
        raise NoAnswer("its name is not in DNS") from None
    except (aiohttp.ClientError, OSError, ValueError):
        raise NoAnswer("the connection failed") from None
