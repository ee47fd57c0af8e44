"""Roles and permissions, and how they add up."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum


class Permission(StrEnum):
    PLAYLIST_READ = "playlist.read"
    MEMBERS_READ = "members.read"
    CHAT_READ = "chat.read"
    CHAT_SEND = "chat.send"
    VOICE_TALK = "voice.talk"
    PLAYBACK_CONTROL = "playback.control"
    PLAYLIST_ADD = "playlist.add"
    PLAYLIST_MANAGE = "playlist.manage"
    CHAT_MODERATE = "chat.moderate"
    MEMBERS_MANAGE = "members.manage"
    INVITES_MANAGE = "invites.manage"
    SETTINGS_MANAGE = "settings.manage"


class Role(StrEnum):
    VIEWER = "viewer"
    MEMBER = "member"
    MODERATOR = "moderator"
    OWNER = "owner"

    @property
    def rank(self) -> int:
        return list(Role).index(self)


EVERYTHING = frozenset(Permission)
_VIEWER = frozenset(
    {Permission.PLAYLIST_READ, Permission.MEMBERS_READ, Permission.CHAT_READ, Permission.CHAT_SEND}
)
# Cached rights are computed from these: raise the `format` of the views that use them when they change.
DEFAULTS: Mapping[Role, frozenset[Permission]] = {
    Role.VIEWER: _VIEWER,
    Role.MEMBER: _VIEWER | {Permission.PLAYBACK_CONTROL, Permission.PLAYLIST_ADD, Permission.VOICE_TALK},
    Role.MODERATOR: EVERYTHING - {Permission.SETTINGS_MANAGE},
    Role.OWNER: EVERYTHING,
}

RolePermissions = Mapping[str, Collection[str]]
"""A room's own lists, by role. A role that is left out has its default."""


def known(names: Iterable[str]) -> frozenset[Permission]:
    """Stored names that this release does not know grant nothing."""
    return frozenset(Permission(name) for name in names if name in EVERYTHING)


def listed(
    role: Role, room: RolePermissions, granted: Collection[str] = (), revoked: Collection[str] = ()
) -> frozenset[Permission]:
    """The global defaults, then the room's list for the role, then the member's overrides. Revoking wins."""
    if role is Role.OWNER:
        return EVERYTHING
    base = known(room[role]) if role in room else DEFAULTS[role]
    return (base | known(granted)) - known(revoked) if granted or revoked else base


def effective(
    role: Role, room: RolePermissions, granted: Collection[str] = (), revoked: Collection[str] = ()
) -> frozenset[Permission]:
    """What is `listed`, except that someone who is muted may not talk either."""
    permissions = listed(role, room, granted, revoked)
    is_muted = Permission.CHAT_SEND in revoked and role is not Role.OWNER
    return permissions - {Permission.VOICE_TALK} if is_muted else permissions


@dataclass(frozen=True, slots=True)
class Need:
    """What a command, message, resource or endpoint asks of a member."""

    any_of: frozenset[Permission] = frozenset()
    owner: bool = False

    @classmethod
    def of(cls, needs: "Need | Permission") -> "Need":
        if not isinstance(needs, Need | Permission):
            raise TypeError("state a permission, or MEMBER if being in the room is enough")
        return needs if isinstance(needs, Need) else any_of(needs)

    def __str__(self) -> str:
        return "being the owner" if self.owner else " or ".join(sorted(self.any_of)) or "membership"


class Who(StrEnum):
    """What an endpoint asks of a caller, when it needs no membership of a room."""

    ANYONE = "nothing"
    SIGNED_IN = "a login"
    PERSON = "a login that is not a bot's"
    LIBRARY = "the right to use the library"
    ADMIN = "being an administrator"


def any_of(*permissions: Permission) -> Need:
    return Need(frozenset(permissions))


MEMBER = Need()
OWNER = Need(owner=True)
