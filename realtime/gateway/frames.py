"""What the server says on the wire. A frame is built once, header and all, and written to many sockets."""

import struct
from enum import IntEnum

import msgspec
import orjson

from consistency import Event
from realtime.core.errors import Refusal

_TEXT, _CLOSE, _PING, _PONG = 0x81, 0x88, 0x89, 0x8A


class Close(IntEnum):
    NORMAL = 1000
    PROTOCOL_ERROR = 1002
    INVALID_TEXT = 1007
    TOO_LARGE = 1009
    RESTARTING = 1012
    SIGNED_OUT = 4401
    REMOVED = 4403
    ROOM_DELETED = 4404
    TOO_SLOW = 4408


def _frame(opcode: int, payload: bytes) -> bytes:
    size = len(payload)
    if size < 126:
        return bytes((opcode, size)) + payload
    if size < 2**16:
        return struct.pack("!BBH", opcode, 126, size) + payload
    return struct.pack("!BBQ", opcode, 127, size) + payload


PING = _frame(_PING, b"")


def text(payload: bytes) -> bytes:
    return _frame(_TEXT, payload)


def pong(payload: bytes) -> bytes:
    return _frame(_PONG, payload)


def close(code: Close, reason: str) -> bytes:
    return _frame(_CLOSE, code.to_bytes(2) + reason.encode("ascii")[:123])


def encoded(data: object) -> orjson.Fragment:
    return orjson.Fragment(msgspec.json.encode(data))


def ack_json(request_id: str, result: bytes = b"{}") -> bytes:
    return orjson.dumps({"type": "ack", "id": request_id, "result": orjson.Fragment(result)})


def error_json(refusal: Refusal, request_id: str | None = None) -> bytes:
    named = {} if request_id is None else {"id": request_id}
    fields = {"code": refusal.code, "message": refusal.message, "retryable": refusal.retryable}
    return orjson.dumps({"type": "error", **named, **fields})


def _about(kind: str, resource: str, **fields: object) -> bytes:
    return text(orjson.dumps({"type": kind, "resource": resource, **fields}))


def state(resource: str, stream: str, version: int, data: object) -> bytes:
    return _about("state", resource, stream=stream, version=version, data=encoded(data))


def event(stream: str, logged: Event) -> bytes:
    data = orjson.Fragment(logged.payload)
    return _about("event", logged.topic, stream=stream, seq=logged.seq, prev=logged.prev, data=data)


def signal(resource: str, payload: bytes) -> bytes:
    return _about("signal", resource, data=orjson.Fragment(payload))


def reset(resource: str) -> bytes:
    return _about("reset", resource)


def ended(resource: str) -> bytes:
    return _about("ended", resource, code="forbidden")
