"""Whether a login may be in a room, and what it may do there. Reads, commands and pushes all ask here."""

from enum import StrEnum

import msgspec

from realtime.core.errors import Code, Refusal
from realtime.core.permissions import EVERYTHING, Need, Permission, Role


class Status(StrEnum):
    NONE = "none"
    MEMBER = "member"
    WAITING = "waiting"
    LEFT = "left"
    KICKED = "kicked"
    BANNED = "banned"


class Login(msgspec.Struct, frozen=True):
    """A login that has not been revoked, of a user who is neither banned nor deleted."""

    user: str
    name: str
    only_room: str | None
    only_permissions: frozenset[Permission] | None
    expires_at: float | None
    username: str | None = None
    """Guests and bots have none."""
    admin: bool = False


class Standing(msgspec.Struct, frozen=True):
    """One person's place in one room."""

    room_exists: bool
    status: Status
    role: Role
    permissions: frozenset[Permission]


class Rights(msgspec.Struct, frozen=True):
    """A member, as admitted through one login."""

    user: str
    name: str
    role: Role
    permissions: frozenset[Permission]

    def meet(self, need: Need) -> bool:
        if need.owner:
            return self.role is Role.OWNER and self.permissions == EVERYTHING
        return not need.any_of or not need.any_of.isdisjoint(self.permissions)

    def require(self, need: Need) -> None:
        if need.owner and not self.meet(need):
            raise Refusal(Code.FORBIDDEN, "Only the room's owner can do this.")
        if not self.meet(need):
            raise Refusal(Code.FORBIDDEN, f"This needs the permission {need}, which you lack. Ask a host.")


_NOT_A_MEMBER = {
    Status.WAITING: "You are waiting for a host to let you in.",
    Status.LEFT: "You left this room. Join it again with an invite.",
    Status.KICKED: "A host removed you from this room.",
    Status.BANNED: "A host banned you from this room.",
}


def no_such_room() -> Refusal:
    """The one answer that outsiders get, whether or not the room exists."""
    return Refusal(
        Code.NOT_FOUND, "There is no such room, or you need an invite to it. Ask a host for a link."
    )


def signed_out() -> Refusal:
    return Refusal(Code.UNAUTHENTICATED, "You are not signed in, or your sign-in has ended. Sign in again.")


def authenticate(login: Login | None, now: float) -> Login:
    # Expiry changes no version, so it is compared on every use.
    if login is None or (login.expires_at is not None and login.expires_at <= now):
        raise signed_out()
    return login


def admit(login: Login, standing: Standing, room: str) -> Rights:
    if not standing.room_exists or standing.status is Status.NONE or login.only_room not in (None, room):
        raise no_such_room()
    if standing.status is not Status.MEMBER:
        raise Refusal(Code.FORBIDDEN, _NOT_A_MEMBER[standing.status])
    permissions = standing.permissions
    if login.only_permissions is not None:
        permissions &= login.only_permissions
    return Rights(login.user, login.name, standing.role, permissions)
