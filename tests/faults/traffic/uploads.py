"""A guest uploads a file through all the nodes, repeats parts, and is removed while one is on its way."""

import asyncio

import orjson

from tests.faults.history import now
from tests.faults.media import MIB, sound
from tests.faults.traffic.scene import Scene, digest

_NAME = "Sound.wav"
_PARTS = range(3)


def _part(number):
    return sound()[number * MIB : (number + 1) * MIB]


class Uploads(Scene):
    async def play(self):
        await self.open()
        self._guest = await self.admit()
        self._media = await self.start_upload(self._guest, _NAME, len(sound()))
        if self._media:
            async with asyncio.TaskGroup() as group:
                watching = group.create_task(self._keep_watching())
                await self._upload()
                watching.cancel()
            await self.remove_item(self._media)
            await self._send(_PARTS[-1])
        await self.order("room.delete")
        await self.rest(3)

    async def _upload(self):
        parts = self.random.sample(_PARTS, len(_PARTS))
        interrupted = self.random.choice(parts)
        for number in parts:
            if number == interrupted:
                await self._send_around_a_removal(number)
            await self._resume()
            await asyncio.gather(*(self._send(number) for _ in range(self.random.choice((1, 1, 2)))))
            if number and self.random.random() < 0.5:  # A repeat changes nothing, whatever it holds.
                await self._send(number, bytes(len(_part(number))))
            start = number * MIB + self.random.randrange(len(_part(number)))
            await self._read_back(start, min(start + 2**16, number * MIB + len(_part(number))))
            await self.client.pause(0.8)
        await self._resume()
        await self._read_back(0, len(sound()))

    async def _keep_watching(self):
        while True:
            operation = self.operation("progress", self.host, self._media)
            if content := await self.send(operation, self.host, "GET", "uploads"):
                unfinished = orjson.loads(content)["data"]["unfinished"]
                operation.value = unfinished[0]["received"] if unfinished else len(sound())
            await self.client.pause(0.3)

    async def _ask(self, kind, method, path, body, value=None, **notes):
        path, notes = f"media/{self._media}/{path}", notes | {"needs": "playlist.add", "uses": [self._media]}
        operation, content = await self.insist(
            kind, self._guest, method, path, body, subject=self._media, value=value, **notes
        )
        operation.result |= orjson.loads(content or b"{}")

    async def _resume(self):
        await self._ask("resume", "POST", "upload", {"fingerprint": _NAME})

    async def _send(self, number, data=None):
        data = data or _part(number)
        await self._ask("part", "PUT", f"upload/{number}", data, number, size=len(data))

    async def _send_around_a_removal(self, number):
        """The request is let in, but its last byte follows the removal. Afterwards the right comes back."""
        guest, media, data, removed = self._guest, self._media, _part(number), asyncio.Event()
        notes = {"needs": "playlist.add", "uses": [media], "size": len(data)}
        operation = self.operation("part", guest, media, number, **notes)

        async def wait_for_removal():
            await removed.wait()
            operation.result["whole_at"] = now()

        path, by_kick = f"media/{media}/upload/{number}", self.random.random() < 0.5
        async with asyncio.TaskGroup() as group:
            group.create_task(self.send(operation, guest, "PUT", path, data, before_end=wait_for_removal))
            await asyncio.sleep(0.1)
            await (self.remove(guest, "member.kick") if by_kick else self.withhold(guest, "playlist.add"))
            removed.set()
        await self._send(_PARTS[-1])
        await (self.admit(guest) if by_kick else self.withhold(guest))

    async def _read_back(self, start, stop):
        media, expected = self._media, digest(sound()[start:stop])
        operation = self.operation("fetch", self.host, uses=[media], expected=expected)
        headers = {"Range": f"bytes={start}-{stop - 1}"}
        if content := await self.send(operation, self.host, "GET", f"media/{media}/file", headers=headers):
            operation.value = digest(content)
