"""A viewer who sends what the page sends, and when. It follows `static/src/net/` and the player's reporter.

It does no I/O, so that the benchmarks (asyncio) and locust (gevent) share it. Its `network` has:

- `later(seconds, action, *arguments)`, which returns something with `cancel()`;
- `fetch(method, path, body, token, done)`, which calls `done(reply)`, with a `Frame` for an error;
- `connect(path, token, viewer)`, which returns something with `send(payload)` and `close()`. Until that is
  closed, it calls the viewer's `opened()`, `received(batch)` and `closed(code)`.
"""

import random
import time
from collections import Counter
from functools import partial
from types import MappingProxyType

import msgspec

from tests.load.frames import OFFLINE, Frame

HANDSHAKE_SECONDS = SILENCE_SECONDS = 10
CROWDED_HANDSHAKE_SECONDS = 30
COMMAND_SECONDS = 5
FILM_SECONDS = 5400
_ENDINGS = (4401, 4403, 4404)
_SMALL_ROOM = 50
_QUICK_PROBES, _EARLY_PROBES, _PROBE_SECONDS, _SPARSE = 10, 30, 10, 3
SESSION = ("GET", "/api/sessions/current", None)


def random_id():
    return f"{random.getrandbits(96):024x}"


def ignore(*_):
    pass


class Backoff:
    def __init__(self):
        self._failures, self._working_since = 0, None

    def succeeded(self):
        self._working_since = time.monotonic()

    def failed(self, error=OFFLINE):
        """The seconds to wait."""
        if self._working_since and time.monotonic() - self._working_since >= 5:
            self._failures = 0
        longest = min(8, 0.4 * 2**self._failures)
        self._failures, self._working_since = self._failures + 1, None
        return error.params.get("seconds", 0) + longest * random.uniform(0.25, 1)


class Viewer:
    RESOURCES = ("me", "playback", "settings", "readiness", "reactions", "uploads", "skips", "playlist")
    RESOURCES += ("members", "chat", "presence", "places")
    SMALL_ROOM_RESOURCES = ("typing", "voice")
    """Observed once the list of members shows that there are few."""
    _ANNOUNCED = MappingProxyType({"poll": "poll", "starts_at": "schedule"})
    """By the setting that says there is something to observe."""
    _announced = ()
    _STATE_OPTIONS = MappingProxyType({"patches": True})
    loading_seconds = (0.1, 0.5)
    """How long its player takes to be ready at a new position, at least and at most."""

    def __init__(self, network, room, token=None, *, settled=False):
        """A `settled` viewer has had the page open for a while: the film is loaded and the clock is known."""
        self.room, self.token = room, token
        self.playback = None
        self.states = {}
        """The newest frame of each resource."""
        self.troubles = Counter()
        """Refusals by their reason, lost sockets, and gaps in the chat."""
        self.bytes_received = 0
        self.is_open = False
        self.close_code = self.ready_at = None
        self.on_batch = self.on_change = ignore
        self._network, self._settled = network, settled
        self._socket = self._timer = self._clock_timer = self._loading_timer = None
        self._stopped = self._ever_opened = self._hung_up = False
        self._failed_handshakes = 0
        self._backoff = Backoff()
        self._pending, self._unobserved = {}, set()
        self._added = ()
        self._chat = self._gap_after = self._offset = None
        self._probes, self._heard_at = _EARLY_PROBES if settled else 0, 0
        self._page = random_id()
        self._duration = self._ready_for = self._reported = None
        self._reporting = self._voted = self._any_votes = self._saw_no_votes = False

    @property
    def user(self):
        return self.token.partition(".")[0]

    @property
    def is_in(self):
        """It observes everything, and the server knows that its player is ready."""
        if not self.is_open or self._unobserved or not self.playback:
            return False
        return not self.playback["media"] or self._reported == self._describe("ready")

    @property
    def is_playing(self):
        return self.is_in and self.playback["playing"] and not self.playback["wait"]

    def get_in(self, invite, name="Guest", password=None, on_waiting=ignore):
        """From following an invite link, as a stranger."""
        self._run(self._getting_in(invite, name, password, on_waiting))

    def connect(self):
        self._socket = self._network.connect(f"/api/rooms/{self.room}/ws", self.token, self)
        self._timer = self._network.later(self._handshake_seconds(), self._lost, "handshake.timeout")
        self._hung_up = False

    def stop(self):
        self._stopped = True
        self._discard_socket()
        if self._loading_timer:
            self._loading_timer.cancel()
        self.on_change(self)

    def request(self, name, fields, done=ignore):
        """Calls `done` with the ack or the error."""
        if not self.is_open:
            done(OFFLINE)
            return
        self._pending[request_id := random_id()] = done
        self._socket.send(msgspec.json.encode({**fields, "type": name, "id": request_id}))

    def command(self, name, fields, done=ignore):
        self._voted |= name == "playback.vote_skip"
        if self._offset is not None and self._can_expire(name):
            fields = {**fields, "expires": round((time.monotonic() + COMMAND_SECONDS) * 1000 + self._offset)}
        self.request(name, fields, done)

    def _can_expire(self, name):
        return name != "poll.vote"

    # Getting in

    def _run(self, steps, reply=None):
        """`steps` yields a request and is sent its reply, or yields seconds to wait."""
        step = None if self._stopped else _advance(steps, reply)
        if isinstance(step, tuple):
            self._network.fetch(*step, self.token, partial(self._run, steps))
        elif step is not None:
            self._network.later(step, self._run, steps)

    def _patiently(self, *request):
        backoff = Backoff()
        while isinstance(reply := (yield request), Frame):
            self.troubles[reply.reason] += 1
            if not reply.retryable:
                self.stop()
            yield backoff.failed(reply)
        return reply

    def _door(self, invite=None):
        return "POST", f"/api/rooms/{self.room}/door", {"invite": invite, "returning": True} if invite else {}

    def _opening_page(self):
        yield "PUT", "/api/sessions/current/cookie", None

    def _joining(self, invite, password):
        return {"invite": invite, "password": password, "returning": True}

    def _getting_in(self, invite, name, password, on_waiting):
        yield from self._opening_page()
        yield from self._patiently(*self._door(invite))
        yield from self._patiently(*SESSION)
        # The form is submitted.
        yield from self._patiently(*SESSION)
        self.token = (yield from self._patiently("POST", "/api/guests", {"name": name}))["token"]
        yield from self._patiently(*SESSION)
        path = f"/api/rooms/{self.room}/join"
        reply = yield from self._patiently("POST", path, self._joining(invite, password))
        if reply["status"] == "waiting":
            on_waiting(self)
        while reply["status"] == "waiting":
            reply = yield from self._patiently(*self._door(invite))
            yield from self._patiently(*SESSION)
            yield 2 if reply["status"] == "waiting" else 0
        self.connect()

    def _checking_access(self):
        reply = yield self._door()
        if not (reply.retryable if isinstance(reply, Frame) else reply["status"] == "member"):
            self.stop()

    # The connection

    def opened(self):
        self._timer.cancel()
        self._backoff.succeeded()
        self._ever_opened, self._failed_handshakes = True, 0
        self.is_open, self.close_code, self._reported = True, None, None
        self._probe(_EARLY_PROBES if self._settled else 1 + self._recent_probes())
        self._unobserved = {*self.RESOURCES, *self._added, *self._announced}
        for resource in (*self.RESOURCES, *self._added, *self._announced):
            self._observe(resource)
        self._report()

    def closed(self, code):
        self.close_code, self._hung_up = code, True
        if code in _ENDINGS:
            self.stop()
        else:
            self._lost("socket.lost" if self.is_open else "handshake.failed")

    def _lost(self, why):
        self.troubles[why] += 1
        refused, self._settled = not self.is_open, False
        self._discard_socket()
        self._timer = self._network.later(self._backoff.failed(), self.connect)
        self._failed_handshakes += refused
        if refused and self._suspects_refusal():
            self._run(self._checking_access())
        self.on_change(self)

    def _suspects_refusal(self):
        return not self._ever_opened or self._failed_handshakes > 1

    def _handshake_seconds(self):
        return CROWDED_HANDSHAKE_SECONDS if self._ever_opened and self._hung_up else HANDSHAKE_SECONDS

    def _discard_socket(self):
        socket, pending = self._socket, self._pending
        self.is_open, self._socket, self._pending = False, None, {}
        if socket:
            socket.close()
        for timer in filter(None, (self._timer, self._clock_timer)):
            timer.cancel()
        for done in pending.values():
            done(OFFLINE)

    def _retry(self, error, backoff, action, *arguments):
        """On this socket only: the next one begins afresh."""
        socket = self._socket
        if self.is_open:
            self._network.later(backoff.failed(error), lambda: self._socket is socket and action(*arguments))

    def received(self, batch):
        self.bytes_received += batch.size
        self._heard_at = time.monotonic()
        self.on_batch(batch)
        for frame in batch.frames:
            if frame.type == "events":
                self._receive_events(frame)
                continue
            if frame.type in ("ack", "error"):
                if frame.type == "error":
                    self.troubles[frame.reason] += 1
                self._pending.pop(frame.id, ignore)(frame)
            elif frame.type in ("reset", "ended"):
                self.states.pop(frame.resource, None)
                self._chat = None if frame.resource == "chat" else self._chat
            elif frame.type == "patch":
                self._receive_patch(frame)
            else:
                self._receive_state(frame)
            self.on_change(self)

    # The clock

    def _recent_probes(self):
        """No break in a benchmark is long enough for them to grow old."""
        return self._probes

    def _probe(self, count):
        self._clock_timer = self._network.later(SILENCE_SECONDS, self._lost, "socket.silent")
        self.request("time", {}, partial(self._probed, count))

    def _probed(self, count, answer):
        if not self.is_open:
            return
        if answer.type == "ack":
            self._probes += 1
            # The quickest answer is the least stale.
            offset = answer.result["now"] - time.monotonic() * 1000
            self._offset = offset if self._offset is None else max(offset, self._offset)
        pause = 0.05 if count < _QUICK_PROBES else 1 if count < _EARLY_PROBES else _PROBE_SECONDS
        if self._settled and count == _EARLY_PROBES:
            pause *= random.random()  # They came at different times.
            count += random.randrange(_SPARSE)
        self._clock_timer.cancel()
        self._clock_timer = self._network.later(pause, self._probe_if_needed, count + 1)

    def _probe_if_needed(self, count):
        if self._needs_probe(count):
            self._probe(count)
        else:
            self._clock_timer = self._network.later(_PROBE_SECONDS, self._probe_if_needed, count + 1)

    def _needs_probe(self, count):
        quiet = time.monotonic() - self._heard_at
        return count <= _EARLY_PROBES or count % _SPARSE == 0 or quiet > SILENCE_SECONDS / 2

    # Observing

    def _observation(self, resource):
        if resource == "chat" and self._chat:
            return {"resource": resource, "after": self._chat.seq, "stream": self._chat.stream}
        if state := self.states.get(resource):
            return {"resource": resource, "version": state.version, "stream": state.stream}
        return {"resource": resource}

    def _observe(self, resource, backoff=None):
        self._unobserved.add(resource)
        fields = self._observation(resource) | (
            {} if resource in ("chat", "reactions", "typing") else self._STATE_OPTIONS
        )
        self.request("observe", fields, partial(self._observed, resource, backoff))

    def _observed(self, resource, backoff, answer):
        if answer.retryable:
            self._retry(answer, backoff := backoff or Backoff(), self._observe, resource, backoff)
        else:
            self._unobserved.discard(resource)

    def _receive_events(self, events):
        if "chat" in self._unobserved:
            return
        seen = self._chat
        if seen and seen.stream == events.first.stream:
            if events.last.seq <= seen.seq:
                return
            if events.first.prev > seen.seq != self._gap_after:
                self._gap_after = seen.seq
                self.troubles["chat.gap"] += 1
                self._observe("chat")
                return
        self._chat = events.last

    def _receive_patch(self, frame):
        if not (held := self.states.get(frame.resource)):
            return
        if (held.version, held.stream) != (frame.base, frame.stream):
            self.troubles["patch.gap"] += 1
            del self.states[frame.resource]
            self._observe(frame.resource)
            return
        if frame.resource in ("playback", "skips", "settings", "poll"):  # Nothing here reads the others.
            frame = frame.applied_to(held)
        self._receive_state(frame)

    def _receive_state(self, frame):
        self.states[frame.resource] = frame
        if frame.resource == "playback":
            self._follow(frame.value)
        elif frame.resource == "members" and frame.type == "state":
            if not self._added and frame.value["count"] <= _SMALL_ROOM:
                self._added = self.SMALL_ROOM_RESOURCES
                for resource in self._added:
                    self._observe(resource)
        elif frame.resource == "settings":
            for setting, resource in self._ANNOUNCED.items():
                if frame.value.get(setting) and resource not in self._announced:
                    self._announced += (resource,)
                    self._observe(resource)
        elif frame.resource == "skips":
            had_votes, self._any_votes = self._any_votes, frame.value["votes"] > 0
            self._saw_no_votes |= not self._any_votes
            if had_votes != self._any_votes != self._voted and (had_votes or not self._saw_no_votes):
                self._ask_for_own_vote()

    def _ask_for_own_vote(self):
        self._network.fetch("GET", f"/api/rooms/{self.room}/skips/own", None, self.token, ignore)

    # The player

    def _follow(self, playback):
        before, self.playback = self.playback, playback
        if self._settled and not before:
            self._duration, self._ready_for = FILM_SECONDS, playback["cue"]
        elif not before or (before["media"], before["cue"]) != (playback["media"], playback["cue"]):
            if self._loading_timer:
                self._loading_timer.cancel()
            if before and before["media"] != playback["media"]:
                self._duration = None
            if playback["media"]:
                self._loading_timer = self._network.later(random.uniform(*self.loading_seconds), self._loaded)
        self._report()

    def _loaded(self):
        """A new item takes two steps: its length, and then its picture."""
        if self._duration:
            self._ready_for, self.ready_at = self.playback["cue"], time.monotonic()
        else:
            self._duration = FILM_SECONDS
            self._loading_timer = self._network.later(random.uniform(*self.loading_seconds), self._loaded)
        self._report()

    def _describe(self, status):
        return self.playback["media"], self._duration, self.playback["cue"], status

    def _report(self, backoff=None):
        """One at a time. To the server, every player is loading at a new cue until it says otherwise."""
        if self._reporting or not self.is_open or not self.playback:
            return
        ready = self.playback["media"] and self._ready_for == self.playback["cue"]
        news = self._describe("ready" if ready else "loading")
        if self._reported and (self._reported == news if ready else self._loading_is_implied(news)):
            return
        self._reporting = True
        media, duration, cue, status = news
        report = {"cue": cue, "status": status, "duration": duration if media else None}
        done = partial(self._was_reported, news, self._socket, backoff)
        self._send_report(report | {"live": False, "confirmed": False}, done)

    def _loading_is_implied(self, news):
        return self._reported[:2] == news[:2] or self.playback["wait"] or not self._duration

    def _send_report(self, report, done):
        self.request("player.report", report | {"page": self._page, "trouble": None}, done)

    def _was_reported(self, news, socket, backoff, answer):
        self._reporting = False
        if socket is not self._socket:
            self._report()
        elif answer.type == "ack":
            self._reported = news
            self._report()
        elif answer.retryable:
            self._retry_report(answer, backoff or Backoff())
        elif news[2] != self.playback["cue"]:
            self._report()

    def _retry_report(self, error, backoff):
        self._retry(error, backoff, self._report, backoff)


def _advance(steps, reply):
    try:
        return steps.send(reply)
    except StopIteration:
        return None
