"""Users, as far as the cluster can tell. They know nothing of the faults, and judge nothing."""

import asyncio
import traceback
from collections import Counter

from tests.faults.history import now
from tests.faults.needs import REQUESTS, RESOURCES
from tests.faults.traffic.client import Client
from tests.faults.traffic.club import Club
from tests.faults.traffic.films import Films
from tests.faults.traffic.handover import hand_over
from tests.faults.traffic.players import Players
from tests.faults.traffic.quota import Quota
from tests.faults.traffic.rush import Rush
from tests.faults.traffic.show import Show
from tests.faults.traffic.uploads import Uploads
from tests.faults.traffic.watching import take_transcript

# In a busy room a race is likely to be seen. In a quiet one caches fall behind, so a wrong fence shows.
_QUIET_PAUSES = (0.04, 0.08)
_BUSY_ROOMS = 2
_WITH_MEDIA = {"films": Films, "uploads": Uploads, "quota": Quota, "players": Players}
SCENES = ("show", "club", "handover", "rush", *_WITH_MEDIA)


class Traffic:
    def __init__(self, ports, history, random, read_pause, media, scenes=SCENES):
        self._client = Client(ports, history, random)
        self._media, self._scenes = media, scenes
        self._pauses = [read_pause] * _BUSY_ROOMS + list(_QUIET_PAUSES)
        self._stopping = asyncio.Event()
        self._past = []
        self.live = []
        """The parties that were on when the traffic stopped. Their sockets are still open."""
        self.accidents = []

    async def __aenter__(self):
        loops = [loop for name in self._scenes for loop in self._loops(name)]
        self._tasks = [asyncio.create_task(self._repeat(*loop)) for loop in loops]
        return self

    def _loops(self, scene):
        match scene:
            case "show":
                return [(self._party, Show, pause) for pause in self._pauses]
            case "club":
                return [(self._party, Club, self._pauses[0])]
            case "handover":
                return [(hand_over, self._client)]
            case "rush":
                return [(self._rush,)]
        return [(_WITH_MEDIA[scene](self._client, self._stopping, self._media).play,)]

    async def __aexit__(self, *_):
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await asyncio.gather(*(party.close() for party in self.live))
        await self._client.close()

    async def advance(self, timeout, **more):
        """Wait for so many more `reads` and `commands` to succeed. On a slow machine that takes longer."""
        goal, deadline = self._client.successes + Counter(more), now() + timeout
        while "show" in self._scenes and not self._client.successes >= goal and now() < deadline:
            await asyncio.sleep(0.05)

    def unused(self):
        """The server's resources, commands and messages that have not yet come through."""
        if self._scenes != SCENES:
            return []
        return sorted((RESOURCES.keys() | REQUESTS.keys()) - self._client.used)

    async def use_everything(self, timeout):
        deadline = now() + timeout
        while self.unused() and now() < deadline:
            await asyncio.sleep(0.05)

    async def stop(self):
        """Start nothing new, and wait until every command has its answer."""
        self._stopping.set()
        await asyncio.wait(self._tasks)
        await Quota(self._client, self._stopping, self._media).take_all()

    async def take_transcripts(self, timeout):
        """The timeout is for each, since a long run has many rooms."""
        for party in (*self._past, *self.live):
            async with asyncio.timeout(timeout):
                await take_transcript(self._client, party.room, party.host)

    async def _repeat(self, scene, *arguments):
        while not self._stopping.is_set():
            try:
                await scene(*arguments)
            except Exception:
                # It fails the run, but the checker may have a better explanation, so the history goes on.
                self.accidents.append(traceback.format_exc())
                await asyncio.sleep(0.5)

    async def _rush(self):
        await Rush(self._client, self._stopping).play()

    async def _party(self, kind, read_pause):
        party = kind(self._client, self._stopping, read_pause)
        try:
            await party.play()
            await party.catch_up()
            if self._stopping.is_set():
                self.live.append(party)
            elif self._client.random.random() < 0.3:
                await party.delete()
            else:
                self._past.append(party)
        finally:
            if party not in self.live:
                await party.close()
