"""What the operator can do, from the command line or as an administrator over HTTP."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from consistency import Transaction
from realtime.access import audit
from realtime.access.domains import ROOM, USER
from realtime.access.passwords import hash_password
from realtime.access.permissions import Who
from realtime.access.rights import Person, Status
from realtime.access.tokens import new_id
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.accounts import store
from realtime.features.accounts.lifecycle import end_all_logins
from realtime.features.accounts.rules import NewCredentials, NewPassword, require_passwords
from realtime.features.admin.first_run import end_links
from realtime.features.admin.operator_log import Action, record
from realtime.features.rooms.arrivals import require_under_room_limit
from realtime.features.rooms.effects import recording
from realtime.features.rooms.members import make_owner
from realtime.features.rooms.removal import ban_user
from realtime.features.rooms.room_rules import JoinContext
from realtime.features.rooms.store import find_join_context, save_room

T = TypeVar("T")


async def _load_room(transaction: Transaction, room: str, user: str = "") -> JoinContext:
    if context := await find_join_context(transaction.connection, room, user):
        return context
    raise Refusal("admin.no_such_room")


@dataclass(frozen=True, slots=True)
class Operator:
    services: Services
    admin: Call | None
    """The administrator's request. None is the command line, which has the database itself."""

    async def find_user(self, id_or_username: str) -> store.UserRow:
        # Ids come first, so that nobody can stand in for another user by taking their id as a username.
        database = self.services.coordinator.database
        user = await store.load_user(database, id_or_username)
        if (user := user or await store.load_account(database, id_or_username)) is None:
            raise Refusal("admin.no_such_user")
        return user

    async def create_account(self, credentials: NewCredentials, *, admin: bool = False) -> Person:
        require_passwords(self.services.config)
        user, columns = new_id(), await store.account_columns(credentials)

        async def create(transaction: Transaction) -> None:
            await store.insert_user(transaction, user, credentials.username, admin=admin, **columns)

        with store.refusing_taken_username():
            await self._write("create-admin" if admin else "create-account", create, user=user)
        return Person(user, credentials.username)

    async def reset_password(self, user: str, password: NewPassword) -> None:
        if (target := await store.load_user(self.services.coordinator.database, user)) and target.sso:
            raise Refusal("sso.no_password")
        password_hash = await hash_password(password.new_password)
        reset = partial(end_all_logins, self.services, actor=audit.OPERATOR, password_hash=password_hash)
        await self._write_user("reset-password", user, reset, account=True)

    async def set_admin(self, user: str, *, admin: bool) -> None:
        change = partial(store.change_user, admin=admin, admin_by_group=False)
        await self._write_user("promote" if admin else "demote", user, change, account=True)

    async def set_library(self, user: str, *, allowed: bool) -> None:
        async def change(transaction: Transaction) -> None:
            if (await self._target(transaction, user)).kind == "bot":
                raise Refusal("admin.bot_has_no_library")
            await store.change_user(transaction, user, library=allowed)

        await self._write("allow-library" if allowed else "deny-library", change, user=user)

    async def ban(self, user: str) -> list[str]:
        """Returns the rooms that they still own."""
        return await self._write_user("ban", user, ban_user)

    async def unban(self, user: str) -> None:
        await self._write_user("unban", user, partial(store.change_user, banned=False))

    async def close_room(self, room: str) -> None:
        async def close(transaction: Transaction) -> None:
            await _load_room(transaction, room)
            await save_room(transaction, room, deleted=True)

        await self._write("close-room", close, room=room)

    async def hand_over(self, room: str, user: str) -> None:
        """For a room whose owner is banned, or was a guest who lost their browser's cookie."""

        async def hand_over(transaction: Transaction) -> None:
            target = await self._target(transaction, user)
            heir = await _load_room(transaction, room, user)
            if target.banned or target.kind == "bot":
                raise Refusal("admin.cannot_own")
            if not heir.already_in:
                await require_under_room_limit(transaction, user)
            async with recording(transaction, room, audit.OPERATOR, "admin.hand-over", audit.Target(user)):
                await make_owner(transaction, heir)
            # Counted afterwards, since a banned owner gives up their seat.
            seats_taken = (await _load_room(transaction, room)).member_count
            if heir.member.status is not Status.MEMBER and seats_taken > heir.settings.max_members:
                raise Refusal("admin.room_full")

        await self._write("hand-over", hand_over, user=user, room=room)

    async def _target(self, transaction: Transaction, user: str, *, account: bool = False) -> store.UserRow:
        target = await store.load_user(transaction.connection, user)
        if target is None:
            raise Refusal("admin.no_such_user")
        if target.admin and self.admin:
            raise Refusal("admin.target_is_admin")
        if account and target.username is None:
            raise Refusal("admin.target_has_no_account", kind=target.kind)
        return target

    async def _write_user(
        self,
        action: Action,
        user: str,
        body: Callable[[Transaction, str], Awaitable[T]],
        *,
        account: bool = False,
    ) -> T:
        async def checked(transaction: Transaction) -> T:
            await self._target(transaction, user, account=account)
            return await body(transaction, user)

        return await self._write(action, checked, user=user)

    async def _write(
        self,
        action: Action,
        body: Callable[[Transaction], Awaitable[T]],
        *,
        user: str | None = None,
        room: str | None = None,
    ) -> T:
        """Lock the user and the room that are acted on, and commit the action together with its record."""
        actor = self.admin.user if self.admin else None

        async def recorded(transaction: Transaction) -> T:
            if action in ("create-admin", "promote"):
                await end_links(transaction)
            result = await body(transaction)
            await record(transaction, actor, action, user, room)
            return result

        owners = [kind(key) for kind, key in ((USER, user), (ROOM, room)) if key is not None]
        if self.admin:
            return await self.admin.write(recorded, also=owners)
        return await self.services.coordinator.write(recorded, exclusive=owners)


@endpoint("POST", "/api/admin/users", needs=Who.ADMIN, status=201)
async def create_account_for_another(call: Call, body: NewCredentials) -> Person:
    """For administrators: create an account for someone else, even if signing up is closed."""
    return await Operator(call.services, call).create_account(body)


@endpoint("PUT", "/api/admin/users/{user}/password", needs=Who.ADMIN, status=204)
async def reset_password(call: Call, body: NewPassword) -> None:
    """For administrators: set an account's password, end all its logins, and remove its bots."""
    await Operator(call.services, call).reset_password(call.path["user"], body)


@endpoint("PUT", "/api/admin/users/{user}/library", needs=Who.ADMIN, status=204)
async def allow_library(call: Call) -> None:
    """For administrators: let an account or a guest browse the library and add its films to rooms."""
    await Operator(call.services, call).set_library(call.path["user"], allowed=True)


@endpoint("DELETE", "/api/admin/users/{user}/library", needs=Who.ADMIN, status=204)
async def deny_library(call: Call) -> None:
    """For administrators: take the library from a user. The films that they added stay in their rooms."""
    await Operator(call.services, call).set_library(call.path["user"], allowed=False)


@endpoint("PUT", "/api/admin/users/{user}/ban", needs=Who.ADMIN, status=204)
async def ban_everywhere(call: Call) -> None:
    """For administrators: shut a user out of the server, and kick them from the rooms of others."""
    await Operator(call.services, call).ban(call.path["user"])


@endpoint("DELETE", "/api/admin/users/{user}/ban", needs=Who.ADMIN, status=204)
async def lift_ban(call: Call) -> None:
    """For administrators: let a banned user use the server again."""
    await Operator(call.services, call).unban(call.path["user"])


@endpoint("DELETE", "/api/admin/rooms/{room}", needs=Who.ADMIN, status=204)
async def close_room(call: Call) -> None:
    """For administrators: delete a room for everyone."""
    await Operator(call.services, call).close_room(call.room)
