"""Viewers who join rooms, observe everything, chat, seek and get kicked. Serve with --no-rate-limits.

Each locust process fills rooms of its own, so a delivery is timed on one clock.
"""

import random
import time

from gevent.lock import Semaphore
from locust import HttpUser, between, events, task

from tests.load.room_socket import Party, Refused, RoomSocket

RESOURCES = ("me", "settings", "playback", "playlist", "members", "presence", "chat")
RESOURCES += ("reactions", "readiness", "skips")
parties = []
choosing = Semaphore()


@events.init_command_line_parser.add_listener
def add_options(parser):
    parser.add_argument("--room-size", type=int, default=25, help="Viewers in each room")
    parser.add_argument("--pause", type=float, default=3, help="Average seconds between a viewer's actions")


@events.test_stop.add_listener
def delete_rooms(**_):
    while parties:
        host = parties.pop().host
        host.call("room.delete")
        host.close()


class Viewer(HttpUser):
    socket = None

    def __init__(self, environment):
        self.host = self.host and self.host.rstrip("/")  # An address copied from a browser ends in one.
        super().__init__(environment)

    def wait_time(self):
        return between(0, 2 * self.environment.parsed_options.pause)(self)

    def on_start(self):
        with choosing:
            if not parties or parties[-1].size >= self.environment.parsed_options.room_size:
                parties.append(self._open_room())
            self.party = parties[-1]
            self.party.size += 1
        self._join(self.party.invite)

    def on_stop(self):
        if self.socket:
            self.socket.close()

    @task(12)
    def chat(self):
        self.socket.say()

    @task(4)
    def seek(self):
        self.socket.call("playback.seek", media=self.party.media, position=random.uniform(0, 5400))

    @task(1)
    def get_kicked(self):
        party, socket, began = self.party, self.socket, time.perf_counter()
        if party.host.call("member.kick", user=socket.user) is None:
            return
        party.kicks += 1
        party.kicked_at[socket.user] = party.kicks
        party.host.say()
        code = socket.wait_for_close()
        socket.report("delivery", "removal", began, None if code == 4403 else Refused(f"closed with {code}"))
        socket.close()
        # The kick made their invite need approval, so they come back as someone new, by a new one.
        if invite := party.host.call("invite.create", uses=1):
            self._join(invite["code"])
            party.host.call("invite.revoke", invite=invite["id"])

    def _post(self, path, body, token=None, name=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        reply = self.client.post(path, json=body, headers=headers, name=name)
        self.client.cookies.clear()
        reply.raise_for_status()
        return reply.json()

    def _connect(self, room, guest):
        url = f"ws{self.host.removeprefix('http')}/api/rooms/{room}/ws"
        return RoomSocket(self.environment, url, guest["token"], guest["user"]["id"])

    def _open_room(self):
        guest = self._post("/api/guests", {"name": "Host"})
        settings = {"max_members": 20_000}
        created = self._post("/api/rooms", {"name": "Load test", "settings": settings}, guest["token"])
        host = self._connect(created["room"]["id"], guest)
        media = host.call("playlist.add", url="https://example.org/film.mp4")["media"]
        host.party = Party(created["room"]["id"], created["invite"]["code"], host, media)
        return host.party

    def _join(self, invite):
        guest, room = self._post("/api/guests", {"name": "Viewer"}), self.party.id
        joined = self._post(
            f"/api/rooms/{room}/join", {"invite": invite}, guest["token"], "/api/rooms/ROOM/join"
        )
        if joined["status"] == "waiting":
            self.party.host.call("member.approve", user=guest["user"]["id"])
        self.socket = self._connect(room, guest)
        self.socket.party = self.party
        for resource in RESOURCES:
            self.socket.call("observe", resource=resource)
