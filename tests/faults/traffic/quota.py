"""Several rooms start more uploads at once than their own quotas and the server's have space for."""

import asyncio

from tests.faults.media import MIB, ROOM_QUOTA, SERVER_QUOTA
from tests.faults.traffic.scene import Scene

_ROOMS, _ROUNDS = 3, 6
_STARTS_IN_A_ROOM = 2


class Quota(Scene):
    """It has rooms only through the scenes that it holds."""

    async def play(self):
        scenes = await self._open(_ROOMS)
        for _ in range(_ROUNDS):
            if self.stopping.is_set():
                break
            racing = scenes * _STARTS_IN_A_ROOM
            started = await asyncio.gather(*(self._start(scene, self._some_size()) for scene in racing))
            for scene, media in zip(racing, started, strict=True):
                if media:
                    await self._ask(scene, self._some_size())
                    await scene.remove_item(media)
            await self.rest(3)
        for scene in scenes:
            await scene.order("room.delete")

    async def take_all(self):
        """Once the other scenes have ended, a refusal would show bytes that are still counted."""
        sizes = [ROOM_QUOTA, SERVER_QUOTA - ROOM_QUOTA]
        for scene, size in zip(await self._open(len(sizes)), sizes, strict=True):
            await self._start(scene, size)

    def _some_size(self):
        return self.random.randint(4 * MIB, 9 * MIB)

    async def _open(self, count):
        scenes = [Scene(self.client, self.stopping, self.media) for _ in range(count)]
        await asyncio.gather(*(scene.open() for scene in scenes))
        return scenes

    async def _start(self, scene, size):
        return await scene.start_upload(scene.host, "Film.mkv", size, until_it_fits=False)

    async def _ask(self, scene, size):
        operation = scene.operation("space", scene.host, value=size)
        await scene.send(operation, scene.host, "GET", f"uploads/check?size={size}")
