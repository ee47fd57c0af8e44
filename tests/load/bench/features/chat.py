"""Uses of the chat's rules, and the ways of sending and removing that cost more than the plain ones."""

from tests.load.bench.features.scene import MESSAGES
from tests.load.bench.features.uses import Use, use_of
from tests.load.bench.wire import in_parallel

WORDS = 50


def _words(scene):
    return [f"word{number}" for number in range(WORDS * scene.times)]


@use_of("chat.slow_mode", "chat.pin", "chat.filter")
async def setting_rules(scene):
    yield Use({"seconds": 5, "text": "No spoilers, please.", "words": _words(scene), "links": True})
    await _clear_rules(scene)


async def _clear_rules(scene):
    await scene.do("chat.slow_mode", seconds=0)
    await scene.do("chat.pin", text="")
    await scene.do("chat.filter", words=[], links=False)


async def sending_under_rules(scene):
    member, asked = await scene.member(), await scene.do("chat.send", text="Who was that?")
    await scene.do("chat.slow_mode", seconds=5)
    await scene.do("chat.filter", words=_words(scene), links=True)
    yield Use({"text": "@Host The keeper.", "reply_to": asked["id"], "mentions": [scene.host.id]}, by=member)
    await _clear_rules(scene)
    await member.command(scene.room, "member.leave")


async def purging(scene):
    """A tenth of the chat is theirs."""
    member, count = await scene.member(), MESSAGES * scene.times // 10
    await in_parallel(lambda _: member.command(scene.room, "chat.send", text="Buy now"), range(count), 20)
    yield Use({"user": member.id, "purge": True, "guard": False})


VARIANTS = [
    ("chat.send", "as a reply, under slow mode and a filter", sending_under_rules),
    ("member.ban", "with a purge", purging),
]
