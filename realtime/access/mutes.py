"""Why someone may not write, and until when. What enforces a mute is `chat.send` in their `revoked`."""

from collections.abc import Collection
from enum import StrEnum

import msgspec

from realtime.access.permissions import Permission


class MuteReason(StrEnum):
    MUTED = "muted"
    TIMEOUT = "timeout"
    NEWCOMER_WAIT = "newcomer_wait"
    NEWCOMER_APPROVAL = "newcomer_approval"


class Mute(msgspec.Struct, frozen=True):
    reason: MuteReason
    until: int | None
    """When it ends by itself. Null if only a host can end it."""

    @property
    def is_for_newcomer(self) -> bool:
        return self.reason in (MuteReason.NEWCOMER_WAIT, MuteReason.NEWCOMER_APPROVAL)


FOR_GOOD = Mute(MuteReason.MUTED, None)


def stricter(one: Mute | None, other: Mute | None) -> Mute | None:
    """One that lasts as long as both. A timeout stays one, so that a change of settings does not end it."""
    if one is None or other is None:
        return one or other
    if one.until is None or other.until is None:
        return FOR_GOOD if FOR_GOOD in (one, other) else Mute(MuteReason.NEWCOMER_APPROVAL, None)
    reason = one.reason if one.reason is other.reason else MuteReason.TIMEOUT
    return Mute(reason, max(one.until, other.until))


def stored_mute(revoked: Collection[str], reason: str | None, until: int | None) -> Mute | None:
    if Permission.CHAT_SEND not in revoked:
        return None
    return Mute(MuteReason(reason), until) if reason else FOR_GOOD
