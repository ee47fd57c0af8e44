"""What one member may do to another, how a membership ends, and what a bot may be."""

from collections.abc import Set
from dataclasses import dataclass, replace
from enum import StrEnum

from realtime.access.mutes import FOR_GOOD, Mute, MuteReason, stricter
from realtime.access.permissions import Permission, Role, RolePermissions, effective, listed
from realtime.access.rights import Rights, Status
from realtime.errors import Refusal

SPEECH = frozenset({Permission.CHAT_SEND})
VOICE = frozenset({Permission.VOICE_TALK})
MANAGES_BOTS = Permission.MEMBERS_MANAGE
_USES_RANK = frozenset({Permission.MEMBERS_MANAGE, Permission.SETTINGS_MANAGE})


class Outcome(StrEnum):
    """How someone came to be outside, where their status alone would mislead."""

    TURNED_DOWN = "turned_down"
    WITHDREW = "withdrew"
    FORGIVEN = "forgiven"
    AWAY = "away"


def true_outcome(status: Status, stored: Outcome | None) -> Outcome | None:
    """The stored one stays when they ask again, and another program may change the status alone."""
    return stored if status == (Status.KICKED if stored == Outcome.TURNED_DOWN else Status.LEFT) else None


@dataclass(frozen=True, slots=True)
class Member:
    """One person's row in one room. Someone who has never been there has status `none` and versions of 0."""

    user: str
    status: Status = Status.NONE
    role: Role = Role.MEMBER
    granted: frozenset[Permission] = frozenset()
    revoked: frozenset[Permission] = frozenset()
    needs_approval: bool = False
    invite: str | None = None
    permission_version: int = 0
    membership_version: int = 0
    maker: str | None = None
    """Set for a bot."""
    outcome: Outcome | None = None
    preapproved: bool = False
    """A host has approved their next request to join."""
    muted_as: Mute = FOR_GOOD
    """What it means if `revoked` has `chat.send`."""
    unguarded: bool = False
    """The host who removed them chose to leave the ways in as they were."""

    @property
    def mute(self) -> Mute | None:
        return self.muted_as if Permission.CHAT_SEND in self.revoked else None

    @property
    def waits_to_write(self) -> bool:
        return self.mute is not None and self.mute.is_for_newcomer

    def permissions(self, room: RolePermissions) -> frozenset[Permission]:
        return effective(self.role, room, self.granted, self.revoked)


def lowest(*roles: Role) -> Role:
    return min(roles, key=lambda role: role.rank)


def require_grantable(actor: Rights, gained: Set[Permission]) -> None:
    if lacking := gained - actor.permissions:
        raise Refusal("permission.cannot_grant", permissions=", ".join(sorted(lacking)))


def require_grantable_by_role(actor: Rights, gained: Set[Permission]) -> None:
    """`voice.talk` comes with a role, or a bot from before it existed could make nobody a member."""
    require_grantable(actor, gained - VOICE)


def _gained(old: Member, new: Member, room: RolePermissions) -> frozenset[Permission]:
    """A mute only suspends `voice.talk`, so ending one takes no more than `chat.send`."""
    return listed(new.role, room, new.granted, new.revoked) - listed(old.role, room, old.granted, old.revoked)


def require_known(target: Member) -> None:
    if target.status is Status.NONE:
        raise Refusal("member.unknown")


def require_above(actor: Rights, target: Member) -> None:
    require_known(target)
    # Someone who is out has no rank: whoever may manage members may keep them out.
    if target.status is Status.MEMBER and target.role.rank >= actor.role.rank:
        raise Refusal("role.target_not_below", role=target.role)


def require_below(actor: Rights, role: Role) -> None:
    if role.rank >= actor.role.rank:
        raise Refusal("role.cannot_give", role=role)


def require_inside(target: Member) -> None:
    if target.status is not Status.MEMBER:
        raise Refusal("member.not_inside")


def require_not_bot(target: Member) -> None:
    if target.maker is not None:
        raise Refusal("bot.role_is_fixed")


def departed(member: Member, status: Status) -> Member:
    """Privileges end with the membership. Restrictions stay, or leaving and returning would undo them."""
    return replace(
        member,
        status=status,
        role=lowest(member.role, Role.MEMBER),
        granted=frozenset(),
        needs_approval=member.needs_approval or status in (Status.KICKED, Status.BANNED),
        outcome=None,
        preapproved=False,
    )


def unseated(member: Member) -> Member:
    """Someone whose seat is needed while they are away. Nobody chose to remove them, so they may return."""
    return replace(departed(member, Status.LEFT), outcome=Outcome.AWAY, preapproved=True)


def removed(member: Member, status: Status) -> Member:
    """Kicking someone who waits turns them down. Kicking them twice changes nothing."""
    outcomes = {Status.WAITING: Outcome.TURNED_DOWN, Status.KICKED: member.outcome}
    outcome = outcomes.get(member.status) if status is Status.KICKED else None
    return replace(departed(member, status), outcome=outcome)


def with_role(actor: Rights, target: Member, role: Role, room: RolePermissions) -> Member:
    require_above(actor, target)
    require_inside(target)
    require_not_bot(target)
    require_below(actor, role)
    changed = replace(target, role=role)
    if role is Role.MODERATOR and target.waits_to_write:
        changed = with_mute(changed, None)
    require_grantable_by_role(actor, _gained(target, changed, room))
    return changed


def with_overrides(
    actor: Rights,
    target: Member,
    grant: frozenset[Permission],
    revoke: frozenset[Permission],
    room: RolePermissions,
) -> Member:
    require_above(actor, target)
    require_inside(target)
    changed = replace(target, granted=grant, revoked=revoke)
    require_grantable(actor, (grant - target.granted) | _gained(target, changed, room))
    return changed


def with_mute(member: Member, mute: Mute | None) -> Member:
    revoked = member.revoked | SPEECH if mute else member.revoked - SPEECH
    return replace(member, revoked=revoked, muted_as=mute or FOR_GOOD)


def with_muting(actor: Rights, target: Member, room: RolePermissions, *, muted: bool) -> Member:
    """Also for someone who is out, or leaving for a moment would dodge it."""
    require_above(actor, target)
    changed = with_mute(target, FOR_GOOD if muted else None)
    require_grantable(actor, _gained(target, changed, room))
    return changed


def with_timeout(actor: Rights, target: Member, until: int) -> Member:
    """It replaces an earlier timeout, and cuts no other mute short."""
    require_above(actor, target)
    old, new = target.mute, Mute(MuteReason.TIMEOUT, until)
    if old and old.until is None:
        raise Refusal("member.muted_already")
    if old is None or old.reason is not MuteReason.TIMEOUT:
        return with_mute(target, stricter(old, new))
    if stricter(old, new) != new:
        require_grantable(actor, SPEECH)
    return with_mute(target, new)


def approved(target: Member, newcomer_role: Role) -> Member:
    """The newcomers' role may have been lowered while they waited."""
    return replace(
        target, status=Status.MEMBER, role=lowest(target.role, newcomer_role), needs_approval=False
    )


def pardoned(target: Member, *, preapproved: bool = False) -> Member:
    if target.status in (Status.NONE, Status.MEMBER, Status.WAITING) or not target.needs_approval:
        return target
    return replace(
        target, status=Status.LEFT, needs_approval=False, outcome=Outcome.FORGIVEN, preapproved=preapproved
    )


def as_owner(member: Member) -> Member:
    nothing: frozenset[Permission] = frozenset()
    return replace(
        member, status=Status.MEMBER, role=Role.OWNER, granted=nothing, revoked=nothing, needs_approval=False
    )


def merged(account: Member, guest: Member) -> Member:
    """The account's row once the guest has signed in to it. It keeps the restrictions of both.

    An account that is a member loses nothing, since the cookie may be a stranger's, on a shared computer.
    """
    if guest.role is Role.OWNER:
        return as_owner(replace(guest, user=account.user))
    if account.status is Status.MEMBER:
        return account
    revoked = account.revoked | guest.revoked
    muted_as = stricter(account.mute, guest.mute) or FOR_GOOD
    role = lowest(account.role, guest.role)
    if account.status in (Status.NONE, Status.LEFT) and not account.needs_approval:
        role = guest.role if guest.status is Status.MEMBER else role
        return replace(guest, user=account.user, role=role, revoked=revoked, muted_as=muted_as)
    return replace(
        account,
        status=Status.BANNED if guest.status is Status.BANNED else account.status,
        role=role,
        revoked=revoked,
        muted_as=muted_as,
        needs_approval=account.needs_approval or guest.needs_approval,
        unguarded=all(each.unguarded for each in (account, guest) if each.needs_approval),
    )


def after_leaving(member: Member) -> Member:
    """Someone who was kicked and stops waiting is kicked again, and so stays on the hosts' list."""
    if member.status not in (Status.MEMBER, Status.WAITING):
        return member
    if member.status is Status.MEMBER:
        return departed(member, Status.LEFT)
    if member.needs_approval:
        return replace(departed(member, Status.KICKED), outcome=member.outcome)
    return replace(departed(member, Status.LEFT), outcome=Outcome.WITHDREW)


def new_bot(actor: Rights, maker: Member, bot: str, permissions: frozenset[Permission]) -> Member:
    if maker.maker is not None:
        raise Refusal("bot.made_by_bot")
    if actor.role is Role.VIEWER:
        raise Refusal("bot.made_by_viewer")
    require_grantable(actor, permissions)
    role = list(Role)[actor.role.rank - 1] if permissions & _USES_RANK else Role.VIEWER
    return Member(bot, Status.MEMBER, role, granted=permissions, maker=maker.user)


def may_keep_bot(maker: Member, role: Role, permissions: Set[Permission], room: RolePermissions) -> bool:
    """A bot borrows its maker's rights, so it lasts only as long as the maker could make it again."""
    return (
        maker.status is Status.MEMBER
        and maker.role.rank > role.rank
        and maker.permissions(room) >= {MANAGES_BOTS, *permissions}
    )
