"""The viewer that the benchmarks send to release 0.1.0."""

from types import MappingProxyType

from tests.load.frames import Frame
from tests.load.viewer import HANDSHAKE_SECONDS, SESSION, Viewer


class ReleasedViewer(Viewer):
    """The page of release 0.1.0, where it differs."""

    RESOURCES = tuple(name for name in Viewer.RESOURCES if name not in ("uploads", "places"))
    SMALL_ROOM_RESOURCES = ()
    _STATE_OPTIONS = MappingProxyType({})

    def _can_expire(self, name):
        return name.startswith("playback.") and name not in ("playback.vote_skip", "playback.options")

    def _door(self, invite=None):
        return "GET", f"/api/rooms/{self.room}" + (f"?invite={invite}" if invite else ""), None

    def _opening_page(self):
        yield from ()

    def _joining(self, invite, password):
        return {"invite": invite, "password": password}

    def _checking_access(self):
        yield SESSION
        yield from super()._checking_access()

    def _suspects_refusal(self):
        return True

    def _handshake_seconds(self):
        return HANDSHAKE_SECONDS

    def _recent_probes(self):
        return 0

    def _needs_probe(self, count):
        return True

    def _ask_for_own_vote(self):
        pass

    def _loading_is_implied(self, news):
        return self._reported[:2] == news[:2]

    def _send_report(self, report, done):
        def answered(reply):
            if isinstance(reply, Frame):
                self.troubles[reply.reason] += 1
            done(reply or Frame("ack"))
            self.on_change(self)

        self._network.fetch("POST", f"/api/rooms/{self.room}/player", report, self.token, answered)

    def _retry_report(self, error, backoff):
        self._network.later(2, self._report)
