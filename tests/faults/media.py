"""What the nodes need for films, uploads and desktop players, and what the traffic must know of it."""

import os
from functools import cache

from tests.support.nodes import sql
from tests.support.sound import noise_wav

MIB = 2**20
ROOM_QUOTA, SERVER_QUOTA = 12 * MIB, 20 * MIB
FILM_SECONDS = 4
LONG_BYTES = 32 * MIB


@cache
def sound():
    """An upload of three parts, the last one short."""
    return noise_wav(2 * MIB + 1000)


class Media:
    def __init__(self, cluster):
        self._cluster = cluster
        self._library, self._uploads = cluster.files / "library", cluster.files / "uploads"
        self.film = b""
        """The bytes of the library's `Film.mkv`. Its `Long.mkv` is only long."""

    @property
    def sites(self):
        return self._cluster.sites

    @property
    def options(self):
        return [
            *("--media", str(self._library), "--upload-dir", str(self._uploads), "--uploaders", "anyone"),
            *("--upload-quota", str(SERVER_QUOTA / 2**30), "--room-upload-quota", str(ROOM_QUOTA / 2**30)),
        ]

    def fill_library(self):
        # Not at the top, since a node with a broken build imports this file, and needs no FFmpeg.
        from tests.subtitles.films import Subtitles, block_font, subtitled

        self._library.mkdir()
        cues, fonts = Subtitles([(0.5, 1.5, "One"), (2, 3, "Two")], "ass"), [("blocks.ttf", block_font())]
        picture = {"seconds": FILM_SECONDS, "size": (128, 72), "rate": 12, "keyframe_every": 12}
        self.film = subtitled(self._library / "Film.mkv", cues, fonts=fonts, **picture).read_bytes()
        (self._library / "Long.mkv").touch()
        os.truncate(self._library / "Long.mkv", LONG_BYTES)

    async def let_use_library(self, user):
        """As another program would, so that the traffic needs no administrator."""
        await sql(self._cluster.postgres.url(), "UPDATE users SET library = true WHERE id = $1", user)
