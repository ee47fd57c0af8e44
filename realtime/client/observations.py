"""What the client keeps of an observed resource, and the updates that its frames make. There is no I/O."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

import msgspec

from realtime.client.protocol import PUSHED, Data, Resource


@dataclass(frozen=True)
class Reset:
    """Events could not be resumed, and some may have been missed. Recent history follows."""


@dataclass(frozen=True)
class Denied:
    """The resource's permission was lost. Its updates go on if the permission comes back."""


@dataclass(frozen=True)
class Update:
    data: Data | Reset | Denied
    resource: Resource
    live: bool
    """False for what was there before the client came, and for an event that it has had already."""


class Observation:
    def __init__(self, resource: Resource) -> None:
        self.resource = resource
        self.state: Data | None = None
        self.cursor: dict[str, Any] = {}
        """The fields with which `observe` resumes."""
        self.observed = False
        """On the present socket."""
        self.denied = False
        self._caught_up = False
        self._newest_seq = self._newest_at = 0

    def catch_up(self) -> None:
        """All history has arrived."""
        self._caught_up = True
        if self.resource == "chat" and not self.cursor:
            self.cursor = {"after": 0}  # With no cursor, a resume would bring only the latest page.

    def deny(self) -> Update | None:
        was_denied, self.denied, self.observed = self.denied, True, False
        if self.state is not None:
            self.state, self.cursor = None, {}
        return None if was_denied else self._update(Denied())

    def receive(self, frame: Mapping[str, Any]) -> Update | None:
        match frame["type"]:
            case "state":
                old, self.state = self.state, self._decode(frame["data"])
                self.cursor = {"version": frame["version"], "stream": frame["stream"]}
                return None if self.state == old else self._update(self.state)
            case "event":
                return self._event(frame)
            case "signal":
                return Update(self._decode(frame["data"]), self.resource, live=True)
            case "reset":
                self.cursor = {"after": 0}
                return self._update(Reset())
            case "ended":
                return self.deny()
        return None

    def _event(self, frame: Mapping[str, Any]) -> Update | None:
        seq, data = frame["seq"], frame["data"]
        self.cursor = {"after": seq, "stream": frame["stream"]}
        if is_new := self._is_new(seq, at := data.get("at", 0)):
            self._newest_seq, self._newest_at = seq, max(at, self._newest_at)
        if data["kind"] not in (kind.__struct_config__.tag for kind in get_args(PUSHED[self.resource])):
            return None
        return Update(self._decode(data), self.resource, live=is_new and self._caught_up)

    def _is_new(self, seq: int, at: int) -> bool:
        """A reset brings old events again. A restored database uses numbers again, but at later times."""
        return seq > self._newest_seq or at > self._newest_at

    def _decode(self, data: object) -> Data:
        decoded: Data = msgspec.convert(data, PUSHED[self.resource])
        return decoded

    def _update(self, data: Data | Reset | Denied) -> Update:
        return Update(data, self.resource, self._caught_up)
