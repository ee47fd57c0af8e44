"""Whether a login may be in a room, and what it may do there. Reads, commands and pushes all ask here."""

from enum import StrEnum
from typing import Annotated

import msgspec

from realtime.access.mutes import Mute
from realtime.access.permissions import EVERYTHING, Need, Permission, Role, Who
from realtime.errors import Refusal

PersonName = Annotated[str, msgspec.Meta(max_length=64)]


class Person(msgspec.Struct, frozen=True):
    """How a person appears to others."""

    id: str
    name: str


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
    only_room: str | None = None
    only_permissions: frozenset[Permission] | None = None
    expires_at: float | None = None
    username: str | None = None
    """Guests and bots have none."""
    admin: bool = False
    library: bool = False
    """An administrator has given them the library."""
    only_membership: int | None = None
    """A player's key works for this version of the membership in `only_room`, and so not after a return."""
    sso: bool = False
    """Their account has no password, and signs in at the provider."""

    @property
    def is_bot(self) -> bool:
        return self.only_room is not None and self.only_membership is None

    @property
    def may_use_library(self) -> bool:
        return (self.admin or self.library) and self.only_room is None and self.only_permissions is None


class ChatLimits(msgspec.Struct, frozen=True):
    """They come with the rights, so that a message in a room without any needs no further read."""

    slow_mode: int
    filter_id: str


class Membership(msgspec.Struct, frozen=True):
    """One person's place in one room."""

    room_exists: bool
    status: Status
    role: Role
    permissions: frozenset[Permission]
    version: int = 0
    """Of the status. A change of role or permissions leaves it as it is."""
    mute: Mute | None = None
    chat_limits: ChatLimits | None = None
    name: str | None = None
    """In this room, while they are a member."""


class Rights(msgspec.Struct, frozen=True):
    """A member, as admitted through one login."""

    user: str
    name: str
    """In this room."""
    role: Role
    permissions: frozenset[Permission]
    mute: Mute | None = None
    chat_limits: ChatLimits | None = None
    bot: bool = False

    @property
    def is_host(self) -> bool:
        return self.role in (Role.MODERATOR, Role.OWNER)

    def meet(self, need: Need) -> bool:
        if need.owner:
            return self.role is Role.OWNER and self.permissions == EVERYTHING
        return not need.any_of or not need.any_of.isdisjoint(self.permissions)

    def require(self, need: Need) -> None:
        if need.owner and not self.meet(need):
            raise Refusal("permission.owner_only")
        if not self.meet(need):
            raise Refusal("permission.missing", need=str(need))


def not_a_member(status: Status) -> Refusal:
    match status:
        case Status.WAITING:
            return Refusal("member.waiting")
        case Status.LEFT:
            return Refusal("member.left")
        case Status.KICKED:
            return Refusal("member.kicked")
    return Refusal("member.banned")


def no_such_room() -> Refusal:
    """The one answer that outsiders get, whether or not the room exists."""
    return Refusal("room.not_found")


def authenticate(login: Login | None, now: float, who: Who = Who.SIGNED_IN) -> Login:
    # Expiry changes no version, so it is compared on every use.
    if login is None or (login.expires_at is not None and login.expires_at <= now):
        raise Refusal("login.ended")
    if who in (Who.PERSON, Who.LIBRARY, Who.ADMIN):
        require_person(login)
    if who is Who.ADMIN and not login.admin:
        raise Refusal("login.not_admin")
    if who is Who.LIBRARY and not login.may_use_library:
        raise Refusal("library.not_allowed")
    return login


def require_person(login: Login) -> Login:
    if login.only_room is not None or login.only_permissions is not None:
        raise Refusal("login.room_only")
    return login


def admit(login: Login, membership: Membership, room: str) -> Rights:
    if not membership.room_exists or membership.status is Status.NONE or login.only_room not in (None, room):
        raise no_such_room()
    if membership.status is not Status.MEMBER:
        raise not_a_member(membership.status)
    if login.only_membership not in (None, membership.version):
        raise Refusal("player_key.ended")
    permissions = membership.permissions
    if login.only_permissions is not None:
        permissions &= login.only_permissions
    name = membership.name or login.name
    return Rights(
        login.user, name, membership.role, permissions, membership.mute, membership.chat_limits, login.is_bot
    )
