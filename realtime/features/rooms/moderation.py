"""Removing what someone else added to a room, which takes a permission and goes into the audit trail."""

from realtime.access import audit
from realtime.access.permissions import Need, Permission
from realtime.engine.commands import Context
from realtime.features.accounts.store import is_same_person


async def is_own(context: Context, author: str) -> bool:
    return await is_same_person(context.connection, author, context.actor.user)


async def moderate(context: Context, action: str, author: str, needs: Permission) -> bool:
    """Unless it is the actor's own, require the permission and put the removal in the audit trail.

    One's own are left out, or anyone could push a host's actions out of the trail by writing and deleting.
    Returns whether it was recorded.
    """
    if await is_own(context, author):
        return False
    context.actor.require(Need.of(needs))
    await record_removal(context, action, author)
    return True


async def record_removal(context: Context, action: str, author: str) -> None:
    """Only the record, for an allowed removal of what is not the actor's own."""
    await audit.record(context.transaction, context.room, context.actor.user, action, audit.Target(author))
