"""The errors that clients see. A message says what was wrong and what to do."""

from enum import StrEnum

from consistency import OutcomeUnknown, Overloaded, RequestReused, Unavailable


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


class Refusal(Exception):
    def __init__(self, code: Code, message: str, *, retry_after: int = 1) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.retry_after = retry_after
        """In seconds, if it is retryable."""

    @property
    def retryable(self) -> bool:
        return self.code in (Code.RATE_LIMITED, Code.UNAVAILABLE)


def as_refusal(error: Exception) -> Refusal | None:
    """What to tell the client, or None if the error is a bug. The stores' own words stay inside."""
    match error:
        case Refusal():
            return error
        case RequestReused():
            return Refusal(
                Code.CONFLICT, "This id was already used for a different command. Choose a new id."
            )
        case OutcomeUnknown():
            return Refusal(
                Code.UNAVAILABLE, "This may or may not have taken effect. Send it again with the same id."
            )
        case Overloaded():
            return Refusal(Code.UNAVAILABLE, "The server is too busy. Try again in a moment.")
        case Unavailable():
            return Refusal(Code.UNAVAILABLE, "The server cannot reach its database. Try again in a moment.")
    return None
