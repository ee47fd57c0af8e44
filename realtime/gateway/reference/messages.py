"""The shapes of the server's frames. `frames.py` writes them directly, and a test holds the two together."""

from typing import Any, Literal

import msgspec

from realtime.core.errors import Code


class _Frame(msgspec.Struct, tag_field="type"):
    pass


class AckFrame(_Frame, tag="ack"):
    """The answer to a frame that took effect."""

    id: str
    result: Any


class ErrorFrame(_Frame, tag="error", kw_only=True):
    """The answer to a frame or request that was refused. It has the `id` whenever one could be read."""

    id: str | msgspec.UnsetType = msgspec.UNSET
    code: Code
    message: str
    retryable: bool


class StateFrame(_Frame, tag="state"):
    """The whole of a resource."""

    resource: str
    stream: str
    version: int
    data: Any


class EventFrame(_Frame, tag="event"):
    """One event. `prev` is the `seq` of the resource's event before it, or 0."""

    resource: str
    stream: str
    seq: int
    prev: int
    data: Any


class SignalFrame(_Frame, tag="signal"):
    """Something short-lived, which is never replayed."""

    resource: str
    data: Any


class ResetFrame(_Frame, tag="reset"):
    """The cursor cannot be resumed. Recent history follows."""

    resource: str


class EndedFrame(_Frame, tag="ended"):
    """The observation lost its permission."""

    resource: str
    code: Literal["forbidden"]


SERVER_FRAMES = (AckFrame, ErrorFrame, StateFrame, EventFrame, SignalFrame, ResetFrame, EndedFrame)
