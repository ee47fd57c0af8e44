"""Each system under test as one room: its listeners, how to speak in it, and whose CPU time it spends."""

import asyncio
import contextlib
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.load.bench.site import open_site
from tests.load.bench.wire import Wire, chat_frame, hang_up, in_parallel
from tests.support.servers import free_port
from tests.support.waiting import until

PEERS = Path(__file__).parents[1] / "peers"
NCHAN = Path("/usr/lib/nginx/modules/ngx_nchan_module.so")


@dataclass
class Relay:
    name: str
    listeners: list
    speaker: Wire
    encode: Callable
    pids: list
    node_pids: list = field(default_factory=list)


def _socketio_event(number, text):
    return b'42["say",' + chat_frame(number, text) + b"]"


async def _plain(port):
    return await Wire.open(port, "/")


async def _socketio(port):
    wire = await Wire.open(port, "/socket.io/?EIO=4&transport=websocket", greeting=b'"sid"')
    connected = wire.expect(b"40{")
    wire.send(b"40")
    await connected
    return wire


@contextlib.asynccontextmanager
async def _peer(name, command, port, connect, encode, size):
    async def try_to_connect():
        with contextlib.suppress(OSError):
            return await connect(port)

    process = await asyncio.create_subprocess_exec(*map(str, command))
    try:
        speaker = await until(try_to_connect)
        listeners = await in_parallel(lambda _: connect(port), range(size))
        yield Relay(name, listeners, speaker, encode, [process.pid])
        hang_up([speaker, *listeners])
    finally:
        process.terminate()
        await process.wait()


@contextlib.asynccontextmanager
async def _nchan(size):
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings = (
            (PEERS / "nchan.conf").read_text().replace("@PORT@", str(port)).replace("@MODULE@", str(NCHAN))
        )
        Path(folder, "nginx.conf").write_text(settings)
        command = [shutil.which("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        async with _peer("nchan", command, port, _plain, chat_frame, size) as relay:
            yield relay


@contextlib.asynccontextmanager
async def _matinee(name, size, nodes):
    """With two nodes, the speaker is on one and every listener on the other."""
    async with open_site(nodes) as site:
        host, room, tokens = await site.room_of(size)
        listeners = await site.fill(room, tokens, node=nodes - 1)
        speaker = await site.enter(room, host.token, ())
        yield Relay(name, listeners, speaker, chat_frame, site.pids, site.node_pids)
        hang_up([speaker, *listeners])
        await asyncio.sleep(0)


def relays(size):
    """Context managers, one for each system."""
    yield _matinee("Matinee", size, 1)
    yield _matinee("Matinee, two nodes", size, 2)
    for name, program, script, connect, encode in [
        ("ws", "node", "ws.js", _plain, chat_frame),
        ("Socket.IO", "node", "socketio.js", _socketio, _socketio_event),
        ("python-socketio", sys.executable, "python_socketio.py", _socketio, _socketio_event),
    ]:
        port = free_port()
        yield _peer(name, [program, PEERS / script, port], port, connect, encode, size)
    if NCHAN.exists() and shutil.which("nginx"):
        yield _nchan(size)
    else:
        print("nginx with nchan is not installed, so it is left out.", file=sys.stderr)
