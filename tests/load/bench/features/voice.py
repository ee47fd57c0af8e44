"""Uses of the voice call, which is full but for the caller's seat."""

from realtime.features.voice.rules import MAX_SEATS
from tests.load.bench.features.uses import Use, use_of


@use_of("voice.join", "voice.stay", "voice.leave", "voice.signal")
async def in_a_full_call(scene):
    members = [await scene.member() for _ in range(MAX_SEATS - 1)]
    others = [(await each.command(scene.room, "voice.join"))["seat"] for each in members]
    seat = (await scene.do("voice.join"))["seat"]
    result = yield Use({"seat": seat, "to": others[0], "sdp": "a=line\r\n" * 200})
    await scene.do("voice.leave", seat=result.get("seat", seat))
    for each in members:
        await each.command(scene.room, "member.leave")
