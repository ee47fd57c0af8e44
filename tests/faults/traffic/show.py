"""A room in which every change of playback and settings is a mark, so that each read names one write."""

from tests.faults.needs import MEMBER, MEMBERSHIP, VIEWER
from tests.faults.traffic.party import Party
from tests.faults.traffic.visit import Visit, dealt

_GUESTS = 3
_EAGER_READERS = 4
_LISTS = {"viewer": VIEWER - {MEMBERSHIP}, "member": MEMBER - {MEMBERSHIP}}
_WAYS = [
    *[Visit.by_kick, Visit.by_permissions, Visit.by_signing_out] * 2,
    *[Visit.by_role, Visit.by_leaving, Visit.by_ban, Visit.by_purge],
]


class Show(Party):
    states = ("playback", "settings", "me", "members", "playlist")

    def __init__(self, client, stopping, read_pause):
        super().__init__(client, stopping)
        self._read_pause = read_pause
        self._ways = dealt(self.random, _WAYS)

    async def open_room(self):
        self.room = await self.client.new_room(self.host)
        added = await self.command(self.host, "playlist.add", {"url": "https://example.org/film.mp4"})
        self._media = added.result["media"]
        self.add(self.host, self._some_states())

    def activities(self):
        for node in range(len(self.client.nodes)):
            for _ in range(1 if self._read_pause else _EAGER_READERS):
                yield self.keep_reading(node, self._read_pause)
        for _ in range(_GUESTS):
            yield self._keep_a_guest()
            yield self.keep_writing(0.2)
        yield self._keep_renaming()

    async def write(self, person):
        if self.random.random() < 0.5:
            await self.say(person)
            return
        mark = next(self.marks)
        fields = {"media": self._media, "position": mark}
        await self.command(person, "playback.seek", fields, may_fail=True, value=mark)
        if self.random.random() < 0.3:
            await self.client.read(self.room, person, "playback", self.client.any_node())

    def _some_states(self):
        """Not all, because an observer keeps its node's cache fresh, which would hide a stale fence."""
        return self.random.sample(self.states[:4], self.random.randint(1, 2))

    async def _keep_a_guest(self):
        while self.is_on():
            await Visit(self, "member").run(self._some_states(), self._ways)

    async def _keep_renaming(self):
        """Now and then the new name comes with shorter lists for every role, which the next one restores."""
        withheld = ()
        while self.is_on():
            mark, earlier, withheld = next(self.marks), withheld, ()
            if not earlier and self.random.random() < 0.15:
                withheld = tuple(self.random.sample(sorted(_LISTS["member"]), self.random.randint(1, 5)))
            settings, noted = {"name": str(mark)}, withheld if withheld or earlier else None
            if noted is not None:
                settings["role_permissions"] = {r: sorted(own - {*withheld}) for r, own in _LISTS.items()}
            await self.command(
                self.host, "settings.update", {"settings": settings}, value=mark, withheld=noted
            )
            await self.client.pause(0.4)
