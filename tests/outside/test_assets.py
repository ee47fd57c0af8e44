"""The client is sent compressed, with no proxy's help."""

import gzip

import pytest

from realtime.transports.http import pages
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
        "br;q=0, GZIP;q=0.5": "gzip",
        "br": "br" if best == "br" else None,
        "gzip; q=0.0, identity": None,
        "identity": None,
    }.items():
        async with api.http.get(url, headers={"Accept-Encoding": accepted}) as reply:
            assert (reply.headers.get("Content-Encoding"), reply.content_type) == (sent, kind)
            assert reply.headers["Vary"] == "Accept-Encoding"
            assert await reply.read() == content
            assert reply.content_length < len(content) / 2 if sent else reply.content_length == len(content)
            assert ("wasm" in reply.headers["Content-Security-Policy"]) == pattern.startswith("ass-worker")


async def test_linked_files_ranges_and_heads(api, start_node, tmp_path, monkeypatch):
    content = b"let film;" * 100
    (stored := tmp_path / "stored").write_bytes(packed := gzip.compress(content))
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets/a.js.gz").symlink_to(stored)  # As some installers leave a package.
    monkeypatch.setattr(pages, "CLIENT", tmp_path)
    url = f"{(await start_node()).url}/assets/a.js"

    async def ask(method, accepted, **headers):
        headers["Accept-Encoding"] = accepted
        async with api.http.request(method, url, headers=headers, auto_decompress=False) as reply:
            return reply.status, reply.content_length, await reply.read()

    assert await ask("HEAD", "identity") == (200, len(content), b"")
    assert await ask("GET", "gzip, br") == (200, len(packed), packed)
    assert await ask("GET", "gzip", Range="bytes=2-5") == (206, 4, packed[2:6])
    assert await ask("GET", "identity", Range="bytes=2-5") == (200, len(content), content)
