"""Members fetch one film, from the library and as an upload, while they and its items are removed."""

import asyncio
import base64
import hashlib
import re
import socket
from contextlib import suppress

import asyncpg
import orjson

from tests.faults.history import Outcome, now
from tests.faults.traffic.client import Refused
from tests.faults.traffic.scene import Scene, digest

_GUESTS_IN_TURN = 6
_REMOVALS = ("member.kick", "member.kick", "member.ban", "member.leave", "sign_out", "revoke_key")
_SUBTITLES = b"1\n00:00:01,000 --> 00:00:02,000\nHello\n"
_SMALL_BUFFER = 2**16
_DOWNLOAD_SECONDS = 10


def _link(user, key):
    """As a desktop player is given it in its playlist."""
    password = hashlib.md5(key["key"].encode()).hexdigest()
    secret = base64.urlsafe_b64encode(hashlib.sha256(f"link:{password}".encode()).digest())[:22]
    return f"link/{user}.{secret.decode()}/Film.mkv"


class Films(Scene):
    """One is played again and again, so that its host gets the library only once."""

    _names = ()

    async def play(self):
        await self.open(self.host)
        urls = await self._browse()
        self._editions, self._tracks, self._upload = {}, [], None
        self._library = (await self.order("playlist.add", {"url": urls["Film.mkv"]}))["media"]
        self._long = (await self.order("playlist.add", {"url": urls["Long.mkv"]}))["media"]
        await self._learn(self._library)
        listed = f"/api/library/{urls['Film.mkv'].partition(':')[2]}"
        for path in (listed, f"{listed}/thumbnail"):
            await self.insist("browse", self.host, "GET", path)
        for _ in range(_GUESTS_IN_TURN):
            if not self.stopping.is_set():
                await self._have_a_guest()
                await self.rest(1.5)
        await self.order("room.delete")
        await self._fetch_something(self.host, None)

    async def _browse(self):
        while True:
            _, listing = await self.insist("browse", self.host, "GET", "/api/library")
            if listing:
                return {item["name"]: item["url"] for item in orjson.loads(listing)["items"]}
            with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
                await self.media.let_use_library(self.host.id)
            await asyncio.sleep(0.5)

    async def _read(self, media, name):
        path = f"media/{media}/{name}"
        operation, content = await self.insist("fetch", self.host, "GET", path, uses=[media])
        if content is None:
            raise Refused(f"{name} was answered `{operation.code}`")
        return content

    async def _learn(self, media):
        """The film's edition, and the first time what there is to fetch, with `EDITION` in its place."""
        film = orjson.loads(await self._read(media, "film"))
        edition = self._editions[media] = film["edition"]
        if self._names:
            return
        subtitles = orjson.loads(await self._read(media, "film/subtitles"))
        names = ["film", "thumbnail", "hls/master.m3u8", "film/subtitles"]
        names += [f"film/subtitles/{track['id']}" for track in subtitles["tracks"]]
        names += [font.partition(f"{media}/")[2] for font in subtitles["fonts"]]
        sounds = [f"audio{sound['stream']}" for sound in film["audio"]]
        for rendition in [*sounds, *(picture["id"] for picture in film["renditions"])]:
            playlist = await self._read(media, f"hls/{edition}/{rendition}/index.m3u8")
            pieces = ["index.m3u8", *re.findall(r"\w+\.(?:mp4|m4s)", playlist.decode())]
            names += [f"hls/{edition}/{rendition}/{piece}" for piece in pieces]
        self._names = [name.replace(edition, "EDITION") for name in names]

    async def _have_a_guest(self):
        guest = await self.admit()
        key, how = await self.make_key(guest), self.random.choice(_REMOVALS)
        async with asyncio.TaskGroup() as group:
            fetching = group.create_task(self._keep_fetching(guest, key))
            await self._change_tracks()
            await self.client.pause(0.5)
            if self.random.random() < 0.5:
                await self._remove_in_mid_download(guest, how, key)
            else:
                await self._remove_before_the_film_arrives(guest, how, key)
            await self._upload_track(guest)
            await self.client.pause(0.3)
            if how == "member.kick":  # Their key stays dead.
                await self.admit(guest)
                await self.client.pause(0.5)
            fetching.cancel()

    async def _keep_fetching(self, guest, key):
        while True:
            await self._fetch_something(guest, key)
            await self.client.pause(0.1)

    async def _fetch_something(self, person, key):
        # The library's film, or one of the last two uploads, of which the older has been removed.
        media = self.random.choice([self._library, *list(self._editions)[-2:]])
        base, choice = f"media/{media}", self.random.random()
        if choice < 0.1 and self._tracks:
            track, form = self.random.choice(self._tracks[-2:]), self.random.choice(["", "/text"])
            path = f"media/{self._library}/subtitles/{track}{form}"
            await self._fetch(person, path, f"track{form}", uses=[track])
        elif choice < 0.15:
            await self._fetch(person, f"media/{self._library}/subtitles", None, needs="playlist.add")
        elif choice < 0.3 and key:
            await self._fetch_range(person, f"{base}/{_link(person.id, key)}", [media, key["id"]])
        elif choice < 0.4:
            await self._fetch_range(person, f"{base}/file", [media])
        else:
            name = self.random.choice(self._names)
            path = f"{base}/{name.replace('EDITION', self._editions[media])}"
            # The other results are the same for both items, since they have the same bytes.
            names_item = name in ("film", "film/subtitles", "hls/master.m3u8")
            await self._fetch(person, path, path if names_item else name, uses=[media])

    async def _fetch(self, person, path, name, **notes):
        """Whatever has the same `name` must have the same bytes."""
        operation = self.operation("fetch", person, name, **notes)
        if (content := await self.send(operation, person, "GET", path)) is not None:
            operation.value = digest(content)

    async def _fetch_range(self, person, path, uses):
        film = self.media.film
        start, stop = sorted(self.random.sample(range(len(film) + 1), 2))
        operation = self.operation("fetch", person, uses=uses, expected=digest(film[start:stop]))
        sender, headers = None if "/link/" in path else person, {"Range": f"bytes={start}-{stop - 1}"}
        if (content := await self.send(operation, sender, "GET", path, headers=headers)) is not None:
            operation.value = digest(content)

    async def _upload_track(self, person):
        label, tracks = f"t{next(self.client.numbers)}", f"media/{self._library}/subtitles"
        path = self.random.choice([f"{tracks}?label={label}&id={label}", f"{tracks}/preview"])
        await self.insist("fetch", person, "POST", path, _SUBTITLES, needs="playlist.add")

    async def _change_tracks(self):
        media, label = self._library, f"t{next(self.client.numbers)}"
        for track in self._tracks[-1:]:
            await self.order("subtitles.remove", {"media": media, "track": track}, subject=track)
        path = f"media/{media}/subtitles?label={label}&id={label}"
        _, added = await self.insist("fetch", self.host, "POST", path, _SUBTITLES, needs="playlist.add")
        self._tracks.append(orjson.loads(added)["id"])

    async def _remove_before_the_film_arrives(self, guest, how, key):
        """A request that was let in waits for bytes which are sent only after the removal."""
        if earlier := self._upload:
            await self.remove_item(earlier)
            await self._fetch_range(self.host, f"media/{earlier}/file", [earlier])
        media = self._upload = await self.start_upload(self.host, "Film.mkv", len(self.media.film))
        if media is None:
            await self.remove(guest, how, key)
            return
        async with asyncio.TaskGroup() as group:
            group.create_task(self._fetch(guest, f"media/{media}/thumbnail", "thumbnail", uses=[media]))
            link = f"media/{media}/{_link(guest.id, key)}"
            group.create_task(self._fetch_range(guest, link, [media, key["id"]]))
            await asyncio.sleep(0.1)
            await self.remove(guest, how, key)
            path = f"media/{media}/upload/0"
            await self.insist("part", self.host, "PUT", path, self.media.film, subject=media, value=0)
        await self._learn(media)

    async def _remove_in_mid_download(self, guest, how, key):
        """Counts what still comes. It goes past the proxy, which would hold much of the film itself."""
        loop = asyncio.get_running_loop()
        operation = self.operation("download", guest, value=0, uses=[self._long, key["id"]])
        port = self.media.sites[operation.node].node.port
        path = f"/api/rooms/{self.room.id}/media/{self._long}/{_link(guest.id, key)}"
        with socket.socket() as link:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _SMALL_BUFFER)
            link.setblocking(False)
            head = b""
            with suppress(OSError):
                async with asyncio.timeout(_DOWNLOAD_SECONDS):
                    await loop.sock_connect(link, ("127.0.0.1", port))
                    request = f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\n\r\n"
                    await loop.sock_sendall(link, request.encode())
                    head = await loop.sock_recv(link, 1024)
            await self.remove(guest, how, key)
            if not head.startswith(b"HTTP/1.1 200"):
                return
            operation.start = now()
            with suppress(OSError):
                async with asyncio.timeout(_DOWNLOAD_SECONDS):
                    while data := await loop.sock_recv(link, 2**18):
                        operation.value += len(data)
        operation.end, operation.outcome = now(), Outcome.SUCCEEDED
        self.room.history.operations.append(operation)
