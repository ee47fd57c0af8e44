"""A locust user's socket. It times commands and deliveries, and reports a gap or a leak as a failure."""

import itertools
import json
import time
from dataclasses import dataclass, field

import gevent
import websocket
from gevent.event import AsyncResult

PATIENCE = 30


@dataclass
class Party:
    """A room, as the users of one locust process share it."""

    id: str
    invite: str
    host: "RoomSocket"
    media: str
    size: int = 0
    kicks: int = 0
    """Counts acknowledged kicks. Every message quotes it, which shows whether it was sent after one."""
    kicked_at: dict = field(default_factory=dict)


class Refused(Exception):
    pass


class RoomSocket:
    def __init__(self, environment, url, token, user):
        self._report = environment.events.request.fire
        self.user = user
        self.party = None
        self.close_code = None
        self._numbers = itertools.count()
        self._answers = {}
        self._last_seq = None
        self._opened_at = time.perf_counter()
        self._socket = websocket.create_connection(
            url, header={"Authorization": f"Bearer {token}"}, suppress_origin=True
        )
        self._reader = gevent.spawn(self._read)

    def report(self, kind, name, since, failure=None):
        milliseconds = (time.perf_counter() - since) * 1000
        self._report(
            request_type=kind, name=name, response_time=milliseconds, response_length=0, exception=failure
        )

    def call(self, name, **fields):
        """Returns the result, or None after reporting a failure."""
        request_id, answer, began = str(next(self._numbers)), AsyncResult(), time.perf_counter()
        self._answers[request_id] = answer
        try:
            self._socket.send(json.dumps({"type": name, "id": request_id, **fields}))
            frame = answer.get(timeout=PATIENCE)
            if frame["type"] == "error":
                raise Refused(frame["code"])
        except (Refused, OSError, websocket.WebSocketException, gevent.Timeout) as failure:
            self.report("command", name, began, failure)
            return None
        finally:
            del self._answers[request_id]
        self.report("command", name, began)
        return frame["result"]

    def say(self):
        self.call("chat.send", text=f"{time.perf_counter()} {self.party.kicks}")

    def wait_for_close(self):
        self._reader.join(PATIENCE)
        return self.close_code

    def close(self):
        self._reader.kill()
        self._socket.shutdown()

    def _read(self):
        try:
            while (message := self._socket.recv_data())[0] == websocket.ABNF.OPCODE_TEXT:
                frame = json.loads(message[1])
                if frame.get("id") in self._answers:
                    self._answers[frame["id"]].set(frame)
                elif frame["type"] == "event":
                    self._check(frame)
            self.close_code = int.from_bytes(message[1][:2])
        except (OSError, websocket.WebSocketException):
            self.close_code = 1006
        for answer in self._answers.values():
            answer.set_exception(Refused(f"closed with {self.close_code}"))

    def _check(self, frame):
        if self._last_seq not in (None, frame["prev"]):
            self.report("promise", "Ordered", time.perf_counter(), Refused("a gap in the chat"))
        self._last_seq = frame["seq"]
        if frame["data"]["kind"] != "message":
            return
        sent, kicks = map(float, frame["data"]["text"].split())
        if kicks >= self.party.kicked_at.get(self.user, float("inf")):
            self.report("promise", "Sealed", sent, Refused("a message from after the kick"))
        elif sent > self._opened_at:  # The rest is history.
            self.report("delivery", "chat", sent)
