"""A room's settings: who may change them to what, and whom they let in, keep waiting or turn away."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, UnsetType

from realtime.access.mutes import Mute, MuteReason, stricter
from realtime.access.passwords import Password
from realtime.access.permissions import DEFAULTS, EVERYTHING, Permission, Role, RolePermissions, effective
from realtime.access.rights import Rights, Status, no_such_room, not_a_member
from realtime.engine.decoding import Fields, require_name
from realtime.errors import Refusal
from realtime.features.rooms.member_rules import (
    SPEECH,
    VOICE,
    Member,
    Outcome,
    lowest,
    require_below,
    require_grantable,
    require_grantable_by_role,
    with_mute,
)

RoomName = Annotated[str, msgspec.Meta(max_length=120)]
MAX_SLOW_MODE_SECONDS = 6 * 3600
SlowModeSeconds = Annotated[int, msgspec.Meta(ge=0, le=MAX_SLOW_MODE_SECONDS)]
JoinPolicy = Literal["invite", "open"]
NewcomerWait = Annotated[int, msgspec.Meta(ge=0, le=7 * 24 * 3600)]

MAX_WAITING = 1000


class Settings(msgspec.Struct, frozen=True):
    """Everything in it is shown to every member, so it holds no secret."""

    name: str
    join_policy: JoinPolicy
    approval: bool
    listed: bool
    """Whether the front page shows the room, while it is open."""
    max_members: int
    newcomer_role: Role
    role_permissions: dict[Role, list[Permission]]
    has_password: bool
    slow_mode: int = 0
    """The least number of seconds between one person's messages."""
    notice: str = ""
    """Pinned above the chat."""
    newcomer_wait: int = 0
    """Seconds before a newcomer may write."""
    newcomer_approval: bool = False
    """A newcomer may write only once a host lets them, whatever the wait."""
    poll: Literal["open", "closed"] | None = None
    """The resource `poll` has the rest."""
    starts_at: int | None = None
    """A scheduled start, in the cluster's Unix milliseconds. The resource `schedule` has the rest."""
    attendance: bool = False
    """Hosts can see who is connected when. Show this to your user."""

    def permissions_of(self, role: Role) -> frozenset[Permission]:
        return frozenset(self.role_permissions[role])

    @property
    def lists(self) -> RolePermissions:
        return {role.value: permissions for role, permissions in self.role_permissions.items()}


class SettingsChange(Fields, frozen=True):
    """Only the keys that are given change. A null password removes it."""

    name: RoomName | UnsetType = UNSET
    join_policy: JoinPolicy | UnsetType = UNSET
    approval: bool | UnsetType = UNSET
    listed: bool | UnsetType = UNSET
    max_members: Annotated[int, msgspec.Meta(ge=1, le=20_000)] | UnsetType = UNSET
    newcomer_role: Literal["viewer", "member"] | UnsetType = UNSET
    role_permissions: dict[Role, frozenset[Permission]] | UnsetType = UNSET
    password: Password | UnsetType | None = UNSET
    slow_mode: SlowModeSeconds | UnsetType = UNSET
    newcomer_wait: NewcomerWait | UnsetType = UNSET
    newcomer_approval: bool | UnsetType = UNSET

    def __post_init__(self) -> None:
        if self.name is not UNSET:
            require_name("name", self.name)
        if self.role_permissions and self.role_permissions.get(Role.OWNER, EVERYTHING) | VOICE != EVERYTHING:
            raise Refusal("role.owner_is_fixed")

    @property
    def plain_columns(self) -> dict[str, object]:
        given = msgspec.structs.asdict(self)
        special = ("role_permissions", "password")
        return {key: value for key, value in given.items() if value is not UNSET and key not in special}


def every_list(stored: RolePermissions) -> dict[Role, list[Permission]]:
    return {role: sorted(effective(role, stored)) for role in Role}


def lists_to_store(settings: Settings, change: SettingsChange) -> RolePermissions:
    """Only the lists that differ from the defaults, so that the other roles follow later releases."""
    lists = {role: settings.permissions_of(role) for role in Role} | (change.role_permissions or {})
    del lists[Role.OWNER]
    return {role.value: sorted(own) for role, own in lists.items() if own != DEFAULTS[role]}


def keeping_voice(actor: Rights, settings: Settings, change: SettingsChange) -> SettingsChange:
    """Older programs send lists without `voice.talk`. It stays where they cannot have meant to end it."""
    if change.role_permissions is UNSET:
        return change
    is_voiceless_bot = actor.bot and Permission.VOICE_TALK not in actor.permissions
    lists = dict(change.role_permissions)
    for role, given in change.role_permissions.items():
        if role.rank >= actor.role.rank or (is_voiceless_bot and given >= SPEECH):
            lists[role] = given | (settings.permissions_of(role) & VOICE)
    return msgspec.structs.replace(change, role_permissions=lists)


def changed(settings: Settings, change: SettingsChange) -> Settings:
    values = change.plain_columns
    if change.newcomer_role is not UNSET:
        values["newcomer_role"] = Role(change.newcomer_role)
    if change.role_permissions is not UNSET:
        values["role_permissions"] = every_list(lists_to_store(settings, change))
    if change.password is not UNSET:
        values["has_password"] = change.password is not None
    return msgspec.structs.replace(settings, **values)


def check_change(actor: Rights, settings: Settings, change: SettingsChange) -> None:
    """Someone who was granted `settings.manage` must not use it to gain anything else."""
    for role, permissions in (change.role_permissions or {}).items():
        if permissions != settings.permissions_of(role) and role.rank >= actor.role.rank:
            raise Refusal("role.cannot_change", role=role)
        require_grantable_by_role(actor, permissions - settings.permissions_of(role))
    if change.newcomer_role is not UNSET and change.newcomer_role != settings.newcomer_role:
        role = Role(change.newcomer_role)
        require_below(actor, role)
        require_grantable_by_role(
            actor, settings.permissions_of(role) - settings.permissions_of(settings.newcomer_role)
        )
    if _wait_to_write(changed(settings, change)) < _wait_to_write(settings):
        require_grantable(actor, SPEECH)


def _wait_to_write(settings: Settings) -> float:
    return math.inf if settings.newcomer_approval else settings.newcomer_wait


def _newcomer_mute(settings: Settings, now: float) -> Mute | None:
    if settings.newcomer_approval:
        return Mute(MuteReason.NEWCOMER_APPROVAL, None)
    # On a whole second, so that a crowd's waits end in shared transactions.
    until = math.ceil(now + settings.newcomer_wait) * 1000
    return Mute(MuteReason.NEWCOMER_WAIT, until) if settings.newcomer_wait else None


def outdated_mutes(settings: Settings) -> list[MuteReason]:
    """The newcomers' mutes that these settings no longer ask for."""
    if settings.newcomer_approval:
        return []
    return [MuteReason.NEWCOMER_APPROVAL, *([] if settings.newcomer_wait else [MuteReason.NEWCOMER_WAIT])]


def without_outdated_mute(member: Member, settings: Settings, now: float) -> Member:
    """Someone who waited for approval gets the wait instead, if there is one."""
    if member.mute and member.mute.reason in outdated_mutes(settings):
        return with_mute(member, _newcomer_mute(settings, now))
    return member


def as_newcomer(member: Member, settings: Settings, now: float) -> Member:
    """With the mute that newcomers get, if any, unless they have a stricter one."""
    member, mute = without_outdated_mute(member, settings, now), _newcomer_mute(settings, now)
    return with_mute(member, stricter(member.mute, mute)) if mute else member


def entering(before: Member, member: Member, settings: Settings, now: float) -> Member:
    """Someone who was a member, and was not removed, is no newcomer: they go on with the mute they had."""
    if before.status is Status.LEFT and before.outcome not in (Outcome.WITHDREW, Outcome.FORGIVEN):
        return without_outdated_mute(member, settings, now)
    return as_newcomer(member, settings, now)


@dataclass(frozen=True, slots=True)
class Invite:
    id: str
    uses: int | None
    used: int
    expires_at: float | None
    approval: bool
    revoked: bool
    label: str
    maker_name: str | None = None
    """Their name in the room, while they are in it."""

    @property
    def is_for_anyone(self) -> bool:
        return not (self.revoked or self.label) and self.uses is None and self.expires_at is None

    def refusal(self, now: float) -> Refusal | None:
        if self.revoked:
            return Refusal("invite.revoked")
        if self.expires_at is not None and self.expires_at <= now:
            return Refusal("invite.expired")
        return Refusal("invite.used_up") if self.uses is not None and self.used >= self.uses else None


@dataclass(frozen=True, slots=True)
class JoinContext:
    """A room and one person's membership of it, from one snapshot: all that decides whether they get in."""

    room: str
    settings: Settings
    member: Member
    invite: Invite | None = None
    """The one whose code they gave."""
    kept_out: bool = False
    password_hash: str | None = None
    member_count: int = 0
    settings_version: int = 0
    access_version: int = 0
    own_name: str = ""
    """The person's, before any number is added to it."""

    @property
    def already_in(self) -> bool:
        return self.member.status in (Status.MEMBER, Status.WAITING)


def refusal_to_join(context: JoinContext, now: float) -> Refusal | None:
    if context.member.status is Status.BANNED:
        return not_a_member(Status.BANNED)
    if context.already_in or context.settings.join_policy == "open":
        return None
    return context.invite.refusal(now) if context.invite else no_such_room()


def usable_invite(context: JoinContext, now: float) -> Invite | None:
    """The invite that lets this outsider ask, or None if the room is open to them without one."""
    if refusal := refusal_to_join(context, now):
        raise refusal
    return context.invite if context.invite and not context.invite.refusal(now) else None


def arrival(context: JoinContext, invite: Invite | None) -> Member:
    """The outsider's row once they have asked. Seats are checked separately."""
    guarded = context.settings.approval or (invite is not None and invite.approval)
    waits = context.member.needs_approval or (guarded and not context.member.preapproved)
    was_away = context.member.outcome is Outcome.AWAY and context.member.preapproved
    return replace(
        context.member,
        status=Status.WAITING if waits else Status.MEMBER,
        role=context.member.role if was_away else lowest(context.member.role, context.settings.newcomer_role),
        invite=invite.id if invite else None,
        preapproved=False,
    )


def require_seat(context: JoinContext) -> None:
    if context.member_count >= context.settings.max_members:
        raise Refusal("room.full")
