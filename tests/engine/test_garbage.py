"""What has ended is freed at once. A node collects old cycles so rarely that they would look like a leak."""

import gc
from collections import Counter
from socket import SHUT_RDWR

from realtime.engine.pump import Pump
from realtime.transports.websocket.peer import Socket
from tests.support.waiting import until


def alive():
    return Counter(type(each) for each in gc.get_objects() if type(each) in (Pump, Socket))


async def test_closed_sockets_and_their_pump_are_freed_without_the_collector(api, start_node):
    node = await start_node()
    host, room = await api.host(node)
    guest = await api.member(node, room)
    gc.collect()
    gc.disable()
    try:
        before = alive()
        closed, dropped, kicked = [
            await each.connect(room, "chat", "playback") for each in (host, host, guest)
        ]
        assert alive() - before == {Pump: 1, Socket: 3}
        await host.command(room, "member.kick", user=guest.id)
        await kicked.closed()
        await closed.close()
        dropped.websocket.get_extra_info("socket").shutdown(SHUT_RDWR)
        await until(lambda: not node.metric("matinee_pumps"))
        await until(lambda: not alive() - before)
    finally:
        gc.enable()
