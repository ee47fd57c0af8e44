"""Uses of timeouts and of the wait for newcomers."""

from tests.load.bench.features.scene import MEMBERS
from tests.load.bench.features.uses import Use, use_of
from tests.load.bench.wire import in_parallel


@use_of("member.timeout")
async def timing_out(scene):
    member = await scene.member()
    yield Use({"user": member.id, "seconds": 600})
    await member.command(scene.room, "member.leave")


@use_of("newcomers.configure", "newcomers.release")
async def letting_newcomers_write(scene):
    """Their number grows with the room."""
    await scene.do("newcomers.configure", approval=True)
    newcomers = await in_parallel(lambda _: scene.member(), range(MEMBERS * scene.times // 10), 4)
    yield Use({"approval": False, "users": [each.id for each in newcomers]})
    await scene.do("newcomers.configure", approval=False)
    await in_parallel(lambda each: each.command(scene.room, "member.leave"), newcomers, 4)
