"""Bots: members whose one login works only in their room, and there only for chosen permissions."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import msgspec

from consistency import Rate, Transaction
from realtime.access.domains import ACCESS_TOPIC, ROOM, USER
from realtime.access.permissions import Permission, Role
from realtime.access.rights import Person, PersonName
from realtime.access.store import name_sql
from realtime.access.tokens import Token, new_id
from realtime.engine import storage
from realtime.engine.commands import Context, command
from realtime.engine.decoding import Fields, require_name
from realtime.engine.resources import State
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.features.accounts.store import end_bot_login, insert_bot
from realtime.features.rooms.effects import audited_with_effects, recording
from realtime.features.rooms.member_changes import dismiss_bot, save_member
from realtime.features.rooms.member_rules import MANAGES_BOTS, Member, new_bot, require_above
from realtime.features.rooms.members import OneUser
from realtime.features.rooms.people import list_loader
from realtime.features.rooms.seats import find_seat
from realtime.features.rooms.store import load_join_context

MAX_BOTS = 20
NEW_BOTS = Rate("new bots", burst=60, every=60)
_TEN_YEARS = 3660 * 24 * 3600
_BOTS = f"""
SELECT user_id AS id, {name_sql("$1", "user_id")} AS name, role, only_rights AS permissions,
       (extract(epoch FROM expires_at) * 1000)::bigint AS expires_at,
       json_build_object('id', maker, 'name', {name_sql("$1", "maker")}) AS maker
FROM members JOIN logins USING (user_id)
WHERE room_id = $1 AND maker IS NOT NULL AND status = 'member' ORDER BY since, user_id
"""
_ENDED = """
SELECT room_id, user_id FROM members LEFT JOIN logins USING (user_id)
JOIN rooms ON rooms.id = room_id JOIN users ON users.id = maker
WHERE maker IS NOT NULL AND CASE WHEN logins.id IS NULL THEN status = 'member' AND NOT rooms.deleted
    ELSE status <> 'member' OR expires_at <= now() OR rooms.deleted OR users.banned OR users.deleted END
LIMIT 100
"""


class NewBot(Fields, frozen=True):
    name: PersonName
    permissions: frozenset[Permission]
    expires_in: Annotated[float, msgspec.Meta(gt=0, le=_TEN_YEARS)] | None = None

    def __post_init__(self) -> None:
        require_name("name", self.name)


class BotToken(msgspec.Struct, frozen=True):
    user: Person
    token: str


class BotItem(msgspec.Struct, frozen=True):
    id: str
    name: str
    role: Role
    permissions: list[Permission]
    expires_at: int | None
    maker: Person


class Bots(msgspec.Struct, frozen=True):
    items: list[BotItem]


_load = list_loader(Bots, _BOTS)
BOTS_RESOURCE = State(
    name="bots",
    needs=MANAGES_BOTS,
    data=Bots,
    source=_load,
    topic=ACCESS_TOPIC,
    coalesced=True,
    about="The room's bots, oldest first, without their tokens.",
)


@command("bot.create", needs=MANAGES_BOTS, limit=NEW_BOTS, secret=True, audited=True, heavy=True)
async def create_bot(context: Context, fields: NewBot) -> BotToken:
    """Make a bot with some of your own permissions, and get its token, which cannot be looked up later.

    It takes a seat. It is removed if you leave, or lose the rank or a permission that making it took,
    and when your password is changed or you sign out everywhere.
    """
    room, token = context.room, Token.new(new_id())
    maker = await load_join_context(context.connection, room, context.actor.user)
    bot = new_bot(context.actor, maker.member, token.user, fields.permissions)
    if len((await _load(context.connection, room)).value.items) >= MAX_BOTS:
        raise Refusal("bot.too_many", max=MAX_BOTS)
    await find_seat(context.transaction, maker)
    storage.require_space(context.services, context.actor.user)
    expires_at = fields.expires_in and context.transaction.now + fields.expires_in
    await insert_bot(context.connection, token, fields.name, room, sorted(fields.permissions), expires_at)
    await save_member(context.transaction, replace(maker, member=Member(bot.user), own_name=fields.name), bot)
    name = await context.connection.fetchval(f"SELECT {name_sql('$1', '$2')}", room, bot.user)
    return BotToken(Person(bot.user, name), token.text)


@audited_with_effects
@command("bot.revoke", needs=MANAGES_BOTS, signs_out=lambda fields: fields.user)
async def revoke_bot(context: Context, fields: OneUser) -> None:
    """End a bot's token on every node, free its seat, and revoke the invites that it made."""
    bot = (await load_join_context(context.connection, context.room, fields.user)).member
    if bot.maker is None:
        raise Refusal("bot.not_found")
    require_above(context.actor, bot)
    await _end(context.transaction, context.room, bot.user)


async def _end(transaction: Transaction, room: str, bot: str) -> None:
    await end_bot_login(transaction, bot)
    await dismiss_bot(transaction, room, bot)


async def _tidy(transaction: Transaction, room: str, bot: str) -> None:
    async with recording(transaction, room, bot, "bot.expire", Fields(), always=False):
        await _end(transaction, room, bot)


async def tidy_bots(services: Services) -> None:
    """Free the seats of bots whose tokens have ended, and drop the tokens of bots that were removed."""
    coordinator = services.coordinator
    for room, bot in await coordinator.database.fetch(_ENDED):
        await coordinator.write(partial(_tidy, room=room, bot=bot), exclusive=[USER(bot), ROOM(room)])
