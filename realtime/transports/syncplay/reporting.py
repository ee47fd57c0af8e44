"""Reports a desktop player to its room, as a page reports its own, and tells its viewer what is wrong."""

from realtime.access.tokens import new_id
from realtime.client.protocol import Playback
from realtime.engine.peers import ErrorFrame
from realtime.transports.syncplay import playlist
from realtime.transports.syncplay.following import PlayerFollower, Stage
from realtime.transports.syncplay.output import Output
from realtime.transports.syncplay.requests import Requests

NO_COPY_SECONDS, NO_LINK_SECONDS = 4.0, 20.0
"""How long a player may be without the item before that is reported as trouble."""


def is_ready_check(playback: Playback) -> bool:
    return playback.wait is not None and playback.wait.kind == "ready_check"


class Reporter:
    def __init__(self, output: Output, requests: Requests, follower: PlayerFollower) -> None:
        self._output, self._requests, self._follower = output, requests, follower
        self._page = new_id()
        self._duration: float | None = None
        self._differs = False
        self._reported: tuple[int, str, str | None, bool] | None = None
        self._told: str | None = None
        """The last trouble that the viewer was told of."""

    def file_changed(self, is_same_film: bool | None, duration: float | None) -> None:
        """Only the film's own length is passed on, or another file could end the item."""
        self._differs, self._told = is_same_film is False, None
        self._duration = duration if is_same_film else None

    def report(self, entry: playlist.Entry | None, waited: float, *, is_ready: bool) -> None:
        """If anything is new. `waited` is how long the player has had to open the item."""
        playback, (status, trouble) = self._follower.playback, self._status(waited)
        report = (
            playback.cue,
            status,
            trouble,
            is_ready and status != "loading" and is_ready_check(playback),
        )
        # A new cue says by itself that the player is loading.
        is_implied = self._reported and status == "loading" and trouble is self._reported[2] is None
        if report == self._reported or is_implied:
            return
        self._send(*report)
        if entry and trouble and trouble != self._told and (advice := _advice(trouble, entry, playback)):
            self._told = trouble
            self._output.tell(advice)

    def withdraw_trouble(self) -> None:
        """As the player goes, since its viewer may stay in the room with a page."""
        if self._reported and self._reported[1] == "ready" and self._reported[2]:
            self._send(self._reported[0], "ready", None, self._reported[3])

    def _status(self, waited: float) -> tuple[str, str | None]:
        follower = self._follower
        if follower.stage in (Stage.NO_FILE, Stage.OTHER_ITEM):
            item = follower.playback.item
            if item and playlist.is_own_copy(item):
                return ("unable", "no_copy") if waited > NO_COPY_SECONDS else ("loading", None)
            return ("unable", "other") if item and waited > NO_LINK_SECONDS else ("loading", None)
        if follower.stalled or not follower.arrived:
            return "loading", "buffering" if follower.stalled else None
        if follower.playback.rate != 1:
            return "ready", "one_speed"
        return "ready", "other_file" if self._differs else None

    def _send(self, cue: int, status: str, trouble: str | None, confirmed: bool) -> None:
        self._reported = (cue, status, trouble, confirmed)
        duration = self._duration if status == "ready" else None
        fields = {
            "cue": cue,
            "status": status,
            "trouble": trouble,
            "confirmed": confirmed,
            "duration": duration,
        }
        self._requests.ask("player.report", self._answered, supersedes=True, page=self._page, **fields)

    def _answered(self, refusal: ErrorFrame | None) -> None:
        if refusal and refusal.retryable:
            self._reported = None


def _advice(trouble: str, entry: playlist.Entry, playback: Playback) -> str | None:
    match trouble:
        case "no_copy":
            return f"Open your copy of “{entry.text}”, or add its folder to Syncplay's media directories."
        case "other":
            return f"Your player has not opened this item. {playlist.how_to_trust(entry.text)}"
        case "other_file":
            return "Your file differs from the room's, so it may not be in step with the others."
        case "one_speed":
            return f"The room's speed is {playback.rate:g}. Syncplay cannot pass that on, so set it yourself."
    return None
