"""What an invite tells its holder before they join: who made it, and what is on."""

import time
from typing import NamedTuple

from consistency import Connection
from realtime.access.permissions import Permission
from realtime.access.rights import Status
from realtime.engine.services import Services
from realtime.features.rooms.listings import Showing, find_showing
from realtime.features.rooms.room_rules import JoinContext, arrival

SHOWING_AGE = 5.0


class Disclosure(NamedTuple):
    inviter: str | None = None
    tells_showing: bool = False


def is_invited(context: JoinContext, now: float) -> bool:
    is_outsider = context.member.status in (Status.NONE, Status.LEFT) and not context.kept_out
    return is_outsider and context.invite is not None and context.invite.refusal(now) is None


def joins_at_once(context: JoinContext) -> bool:
    return context.password_hash is None and arrival(context, context.invite).status is Status.MEMBER


def permissions_inside(context: JoinContext) -> frozenset[Permission]:
    return arrival(context, context.invite).permissions(context.settings.lists)


def disclosure(context: JoinContext, now: float) -> Disclosure:
    """Never more than the person would see once inside."""
    if context.invite is None or not is_invited(context, now):
        return Disclosure()
    permissions = permissions_inside(context)
    return Disclosure(
        context.invite.maker_name if Permission.MEMBERS_READ in permissions else None,
        Permission.PLAYLIST_READ in permissions and joins_at_once(context),
    )


class SharedShowing(NamedTuple):
    showing: Showing | None
    read_by: float
    """On the monotonic clock. Only rights that were read later may release it."""

    def is_newer_than(self, moment: float) -> bool:
        return self.showing is not None and self.read_by >= moment


async def _load_showing(connection: Connection, services: Services, room: str) -> SharedShowing:
    found = await find_showing(services, connection, [room])
    return SharedShowing(found.get(room), time.monotonic())


async def read_showing(services: Services, room: str) -> SharedShowing:
    """A crowd of previews shares one read."""
    shared = await services.coordinator.read_eventual(_load_showing, services, room, max_age=SHOWING_AGE)
    return shared.possibly_stale
