"""What the scenes of films, uploads and desktop players share: their requests, and guests who are removed.

An operation of theirs keeps in `result` what the checker needs beyond the usual fields:

- `needs`: the permission, if membership is not enough.
- `uses`: the ids of the items, tracks and keys that must still exist.
- `expected`: the digest of the bytes that a range must have.
- `size` and `whole_at`: a part's bytes, and when the last of them was sent, if that was held back.
"""

import asyncio
import hashlib
from contextlib import suppress

import orjson

from tests.faults.history import Operation, Outcome, now

RETRY_PAUSE = 0.15


def digest(data):
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def is_final(operation):
    return operation.outcome is not Outcome.UNKNOWN and operation.code not in ("unavailable", "internal")


class Scene:
    def __init__(self, client, stopping, media):
        self.client, self.random, self.media = client, client.random, media
        self.stopping = stopping
        self.host = self.room = None

    async def open(self, host=None):
        self.host = host or await self.client.new_guest()
        self.room = await self.client.new_room(self.host)

    async def rest(self, seconds):
        """To leave most of the machine to the other traffic."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)

    async def order(self, kind, fields=None, **notes):
        return (await self.client.command(self.room, self.host, kind, fields, **notes)).result

    def operation(self, kind, person, subject=None, value=None, *, request=None, **notes):
        node = self.client.any_node()
        return Operation(
            kind, person.id, node, now(), request=request, subject=subject, value=value, result=notes
        )

    async def send(self, operation, person, method, path, body=None, **options):
        """One attempt. Returns the reply's bytes, or None. `path` is under the room's, unless absolute."""
        path = path if path.startswith("/") else f"/api/rooms/{self.room.id}/{path}"

        async def exchange():
            node = self.client.nodes[operation.node]
            status, content = await node.exchange(method, path, person and person.token, body, **options)
            return {"content": content} if status < 400 else orjson.loads(content)

        reply = await self.client.attempt(self.room, operation, exchange())
        return reply and reply["content"]

    async def insist(self, kind, person, method, path, body=None, *, subject=None, value=None, **notes):
        """Tries until the answer is final. Returns the last attempt, and the bytes of its reply."""
        while True:
            operation = self.operation(kind, person, subject, value, **notes)
            content = await self.send(operation, person, method, path, body)
            if is_final(operation):
                return operation, content
            await self.client.pause(RETRY_PAUSE)

    async def start_upload(self, person, name, size, *, until_it_fits=True):
        """Returns the item's id, or None if it is refused."""
        request = f"u{next(self.client.numbers)}"
        files = [{"name": name, "size": size, "fingerprint": name}]
        body = {"type": "upload.start", "id": request, "files": files}
        while True:
            operation = self.operation("upload.start", person, value=size, request=request)
            if (content := await self.send(operation, person, "POST", "commands", body)) is not None:
                operation.result = orjson.loads(content)["result"]
                return operation.result["media"][0]
            waits = until_it_fits and operation.code == "full" and not self.stopping.is_set()
            if is_final(operation) and not waits:
                return None
            await self.client.pause(RETRY_PAUSE)

    async def remove_item(self, media):
        await self.order("playlist.remove", {"media": media}, subject=media)

    async def admit(self, guest=None):
        guest = guest or await self.client.new_guest()
        joined = await self.client.command(self.room, guest, "join", {"invite": self.room.invite})
        if joined.result["status"] == "waiting":
            await self.order("member.approve", {"user": guest.id}, subject=guest.id)
        return guest

    async def make_key(self, person):
        """Its `key` and its `id`."""
        return (await self.client.command(self.room, person, "player_key.create")).result

    async def withhold(self, guest, *permissions):
        fields = {"user": guest.id, "grant": [], "revoke": permissions}
        await self.order("member.permissions", fields, subject=guest.id, withheld=permissions)

    async def remove(self, guest, how, key=None):
        match how:
            case "member.kick" | "member.ban":
                await self.order(how, {"user": guest.id}, subject=guest.id)
            case "member.leave" | "sign_out":
                await self.client.command(self.room, guest, how, may_fail=how == "sign_out")
            case "revoke_key":
                path, request = f"/api/player-keys/{key['id']}", f"k{next(self.client.numbers)}"
                await self.insist(how, guest, "DELETE", path, subject=key["id"], request=request)
