"""The errors that clients see. `errors.toml` lists them."""

import tomllib
from enum import StrEnum
from pathlib import Path

import msgspec

Param = str | int | float


class Code(StrEnum):
    INVALID = "invalid"
    TOO_LARGE = "too_large"
    UNAUTHENTICATED = "unauthenticated"
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    CONFLICT = "conflict"
    FULL = "full"
    RATE_LIMITED = "rate_limited"
    UNAVAILABLE = "unavailable"
    INTERNAL = "internal"


REASONS: dict[str, tuple[Code, str]] = {
    reason: (Code(code), template)
    for code, group in tomllib.loads(Path(__file__).with_name("errors.toml").read_text("utf-8")).items()
    for reason, template in group.items()
}


class Explanation(msgspec.Struct, frozen=True):
    """Something that is wrong but stops nothing, told as an error is."""

    reason: str
    params: dict[str, Param]
    message: str


class Refusal(Exception):
    def __init__(self, reason: str, /, **params: Param) -> None:
        self.code, template = REASONS[reason]
        self.reason = reason
        self.params = params
        self.message = template.format(**params)
        super().__init__(self.message)

    @property
    def explanation(self) -> Explanation:
        return Explanation(self.reason, self.params, self.message)

    @property
    def retryable(self) -> bool:
        return self.code in (Code.RATE_LIMITED, Code.UNAVAILABLE)


def as_refusal(error: Exception) -> Refusal | None:
    """What to tell the client, or None if the error is a bug. The stores' own words stay inside."""
    # Not at the top, where it would cost each worker process 20 MiB.
    from consistency import OutcomeUnknown, Overloaded, RequestReused, Unavailable

    match error:
        case Refusal():
            return error
        case RequestReused():
            return Refusal("request.id_reused")
        case OutcomeUnknown():
            return Refusal("request.outcome_unknown")
        case Overloaded():
            return Refusal("server.busy")
        case Unavailable():
            return Refusal("server.no_database")
    return None
