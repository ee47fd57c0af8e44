"""A room that has some of everything, in a usual amount or a multiple of it."""

import itertools
import secrets
from dataclasses import dataclass, field

from tests.library.helpers import find_item, make_admin
from tests.load.bench.crowd import Crowd, command
from tests.load.bench.site import FILM, Site
from tests.load.bench.wire import in_parallel
from tests.sso.realms import Realm
from tests.subtitles.films import Subtitles, block_font, subtitled
from tests.support.api import Client, Room

MEMBERS, ITEMS, MESSAGES, INVITES, TRACKS, CUES, PASTED = 20, 50, 300, 10, 5, 1000, 10
PASSWORD = "open sesame"
_FILM_NAME = "Film.mkv"
_numbers = itertools.count()


def make_library(folder):
    subtitled(folder / _FILM_NAME, Subtitles([(1, 2, "Hello")]), fonts=[("Blocks.ttf", block_font())])


def links(count):
    numbers = itertools.islice(_numbers, count)
    return [{"url": f"{FILM}?episode={n}", "title": f"The Lighthouse, episode {n}"} for n in numbers]


def subtitle_file(cues):
    def time(second, rest):
        return f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02},{rest}"

    take = next(_numbers)  # So that no two files are the same.
    lines = (
        f"{n + 1}\n{time(n, 100)} --> {time(n, 900)}\n<i>Line {n}</i> of take {take}\n\n" for n in range(cues)
    )
    return "".join(lines).encode()


@dataclass
class Scene:
    site: Site
    times: int
    host: Client
    """An administrator, too."""
    realm: Realm
    room: Room = None
    crowd: Crowd = None
    ids: dict = field(default_factory=dict)
    """Something that exists, for each name of a field or a placeholder."""
    film: dict = field(default_factory=dict)
    """The same, for the library's film."""

    @classmethod
    async def open(cls, site, times, realm):
        scene = cls(site, times, await make_admin(site.api, site.nodes[0], site.postgres.url()), realm)
        scene.room, tokens, items = await scene.new_room(scene.host)
        scene.crowd = site.crowd()
        for viewer in (viewers := await scene.crowd.seat(scene.room, tokens)):
            viewer.loading_seconds = (0, 0)  # Or their reports would be charged to whatever is timed next.
        speakers = itertools.islice(itertools.cycle(viewers), MESSAGES * times)
        await in_parallel(
            lambda each: command(each, "chat.send", text="That was quite a scene."), speakers, 20
        )
        for _ in range(INVITES * times):
            invite = await scene.do("invite.create")
        for media in items[: TRACKS * times]:
            track = await scene.add_track(media)
        scene.ids = {"room": scene.room.id, "user": viewers[0].user, "invite": invite["id"]}
        scene.ids |= {"media": media, "track": track, "last": items[-1]}
        await scene._add_film()
        return scene

    async def _add_film(self):
        url = (await find_item(self.host, _FILM_NAME))["url"]
        media = (await self.do("playlist.add", url=url))["media"]
        path = f"/api/rooms/{self.room.id}/media/{media}"
        master = await self.host.request("GET", f"{path}/hls/master.m3u8")
        edition, rendition, _ = master.split()[-1].split("/")
        subtitles = await self.host.request("GET", f"{path}/film/subtitles")
        self.film = {"media": media, "film": url.removeprefix("library:"), "edition": edition}
        self.film |= {"rendition": rendition, "piece": "0.m4s", "track": subtitles["tracks"][0]["id"]}
        self.film["font"] = subtitles["fonts"][0].rpartition("/")[2]

    async def new_room(self, owner):
        """With its members' tokens, and its items."""
        room = await owner.create_room(max_members=20_000, listed=True)
        added = await owner.command(room, "playlist.add_many", items=links(ITEMS * self.times))
        return room, await self.site.admit(room, MEMBERS * self.times), added["media"]

    async def do(self, name, /, **fields):
        return await self.host.command(self.room, name, **fields)

    async def add_track(self, media):
        path = f"/api/rooms/{self.room.id}/media/{media}/subtitles"
        return (await self.host.request("POST", path, data=subtitle_file(CUES)))["id"]

    async def guest(self):
        return await self.site.api.guest(self.site.nodes[0])

    async def member(self, *, approval=False):
        """By an invite of their own, since a kick guards the invite that they came by."""
        invite, guest = await self.do("invite.create", approval=approval), await self.guest()
        await guest.join(self.room, invite=invite["code"])
        await self.do("invite.revoke", invite=invite["id"])
        return guest

    async def account(self):
        """A member who has one, and its username."""
        username = secrets.token_hex(6)
        member = await self.member()
        return await member.sign_in("/api/accounts", username=username, password=PASSWORD), username
