"""The client is sent compressed, with no proxy's help."""

import gzip

import pytest

from realtime.transports.http.pages import CLIENT


@pytest.mark.parametrize(
    ("pattern", "kind", "best"),
    [
        ("main-*.js", "text/javascript", "br"),
        ("main-*.css", "text/css", "br"),
        ("ass-worker-*.js", "text/javascript", "br"),
        ("*.wasm", "application/wasm", "gzip"),
    ],
)
async def test_each_client_gets_the_smallest_form_that_it_takes(api, cluster, pattern, kind, best):
    packed = next(CLIENT.glob(f"assets/{pattern}.gz"))
    content, url = gzip.decompress(packed.read_bytes()), f"{cluster.a.url}/assets/{packed.stem}"
    for accepted, sent in {
        "gzip, deflate, br, zstd": best,
        "gzip, deflate": "gzip",
        "identity": None,
    }.items():
        async with api.http.get(url, headers={"Accept-Encoding": accepted}) as reply:
            assert (reply.headers.get("Content-Encoding"), reply.content_type) == (sent, kind)
            assert reply.headers["Vary"] == "Accept-Encoding"
            assert await reply.read() == content
            assert reply.content_length < len(content) / 2 if sent else reply.content_length == len(content)
            assert ("wasm" in reply.headers["Content-Security-Policy"]) == pattern.startswith("ass-worker")
