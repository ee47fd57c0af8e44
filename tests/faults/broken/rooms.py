"""Builds that lack a protection of the engine or of a room's features."""

from contextlib import suppress

from realtime.access.domains import USER_SECURITY
from realtime.access.store import rights_under_lock
from realtime.engine import commands
from realtime.engine.editions import Edition
from realtime.engine.pump import Pump
from realtime.engine.services import Authorized, Services
from realtime.engine.subscriptions import Subscriptions
from realtime.errors import Refusal
from realtime.features.accounts.store import end_logins
from realtime.features.chat import deleting, events
from realtime.features.polls import voting
from realtime.features.rooms import member_rules
from realtime.features.voice import signaling
from tests.faults.broken.build import Build
from tests.faults.checker import Promise
from tests.support.mutation import swap
from tests.support.protections import stamp_no_members


def _rights_before_lock(patch):
    """A command is judged by a strong read, which is fresh, but is made before it waits for the room."""
    early = {}

    async def write(services, caller, room, command, *others):
        with suppress(Refusal):
            authorized = await services.authorize(caller, room, command.need)
            early[room, caller.token.user, command.need] = authorized.rights
        return await real_write(services, caller, room, command, *others)

    async def under_lock(transaction, login, room, need):
        return early.pop((room, login.user, need), None) or await real(transaction, login, room, need)

    real_write, real = swap(patch, commands._write, write), swap(patch, rights_under_lock, under_lock)


def _rights_before_content(patch):
    async def authorize(services, caller, room, need, content=()):
        authorized = await real(services, caller, room, need)
        return Authorized(
            authorized.rights, authorized.version, await services.coordinator.read_many(content)
        )

    real = swap(patch, Services.authorize, authorize)


def _no_check_for_messages(patch):
    """A socket's message is judged by the rights that its pump last read."""

    async def authorize(pump, subscriber, need, views):
        if views or not subscriber.rights:
            return await real(pump, subscriber, need, views)
        subscriber.rights.require(need)
        return Authorized(subscriber.rights, subscriber.rights_version, {})

    real = swap(patch, Pump.authorize, authorize)


def _observations_never_end(patch):
    swap(patch, Subscriptions._apply_rights, lambda *_: None)


def _password_change_unannounced(patch):
    """Signing out is left whole, so that it is the change of password that shows it."""

    async def end_all(transaction, user, _rooms=(), /, *, but="", **columns):
        await transaction.connection.execute("DELETE FROM logins WHERE user_id = $1 AND id <> $2", user, but)
        await transaction.store(USER_SECURITY(user), **columns)
        return []

    swap(patch, end_logins, end_all)


def _bots_outlast_makers(patch):
    swap(patch, member_rules.may_keep_bot, lambda *_: True)


def _call_setup_to_everyone(patch):
    swap(patch, signaling._recipient, lambda *_: "")


def _patch_from_any_base(patch):
    """An observer who is further behind gets only the latest patch."""

    def update(edition, codec, held):
        if held.edition and edition._steps:
            held = held._replace(edition=list(edition._steps)[-1])
        return real(edition, codec, held)

    real = swap(patch, Edition.update, update)


def _deletions_only_announced(patch):
    async def announce(transaction, room, _seq, message):
        await events.post(transaction, room, events.ChatDeletion(message.id, message.at))

    swap(patch, deleting._erase, announce)


def _votes_after_closing(patch):
    swap(patch, voting._require_open, lambda *_: None)


_LOST_NEWS = [("bus-drops", 0, 2.0), ("bus-drops", 1, 2.0)]
_CLUBS = ("club", "club")
BUILDS = {
    "rights-before-lock": Build(
        _rights_before_lock, Promise.SEALED, [("postgres-slow", 0, 2.0)], ("show", "club")
    ),
    "rights-before-content": Build(_rights_before_content, Promise.SEALED, [("node-frozen", 0, 1.5)]),
    "no-check-for-messages": Build(_no_check_for_messages, Promise.SEALED, _LOST_NEWS, _CLUBS),
    "no-member-stamps": Build(stamp_no_members, Promise.SEALED, _LOST_NEWS),
    "observations-never-end": Build(_observations_never_end, Promise.SEALED, _LOST_NEWS),
    "password-change-unannounced": Build(_password_change_unannounced, Promise.SEALED, _LOST_NEWS, _CLUBS),
    "bots-outlast-makers": Build(_bots_outlast_makers, Promise.SEALED, _LOST_NEWS, _CLUBS),
    "call-setup-to-everyone": Build(_call_setup_to_everyone, Promise.SEALED, _LOST_NEWS, _CLUBS),
    "patch-from-any-base": Build(_patch_from_any_base, Promise.FRESH, _LOST_NEWS, _CLUBS),
    "deletions-only-announced": Build(_deletions_only_announced, Promise.FRESH, _LOST_NEWS),
    "votes-after-closing": Build(_votes_after_closing, Promise.ONCE, _LOST_NEWS, _CLUBS),
}
