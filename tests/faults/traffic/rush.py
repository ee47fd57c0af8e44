"""More people than seats push at one door, with an invite that runs out."""

import asyncio
from dataclasses import replace

from tests.faults.history import Outcome

_SEATS = 3
_USES = 10
_CROWD = 5


class Rush:
    def __init__(self, client, stopping):
        self._client = client
        self._stopping = stopping
        self._admitted = set()

    async def play(self):
        client = self._client
        self._host = await client.new_guest()
        room = await client.new_room(self._host, max_members=_SEATS)
        invite = await client.command(room, self._host, "invite.create", {"uses": _USES})
        self._room = replace(room, invite=invite.result["code"])
        room.history.seats, room.history.invite_uses = _SEATS, _USES
        async with asyncio.TaskGroup() as group:
            for _ in range(_CROWD):
                group.create_task(self._come_and_go())

    async def _come_and_go(self):
        client, room = self._client, self._room
        guest = await client.new_guest()
        while await self._get_in(guest):
            self._admitted.add(guest)
            await client.read(room, self._host, "members", client.any_node())
            await client.pause(0.5)
            await client.command(room, guest, "member.leave")
            await client.pause(0.3)
            if len(self._admitted) >= _USES:
                return
            if client.random.random() < 0.5:
                guest = await client.new_guest()

    async def _get_in(self, guest):
        # One id until it works. With a new one, a stalled attempt could seat the guest again after they left.
        request, fields = f"j{next(self._client.numbers)}", {"invite": self._room.invite}
        while not self._stopping.is_set():
            used_up = len(self._admitted) >= _USES
            join = await self._client.command(
                self._room, guest, "join", fields, request=request, may_fail=True
            )
            if join.outcome is Outcome.SUCCEEDED:
                return True
            if used_up:
                break
            await self._client.pause(0.25)
        return False
