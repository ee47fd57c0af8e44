"""How what came by single sign-on ends, apart from expiring: by the provider's logout, or by absence."""

from functools import partial
from urllib.parse import parse_qs

from consistency import Transaction
from realtime.access.audit import OPERATOR
from realtime.access.domains import USER
from realtime.access.permissions import Who
from realtime.engine.endpoints import Call, endpoint
from realtime.engine.services import Services
from realtime.features.accounts.lifecycle import ALL_LOGINS_ENDED
from realtime.features.accounts.store import change_user, end_login
from realtime.features.sso import store
from realtime.features.sso.claims import check_logout_token, hashed, party_of
from realtime.features.sso.provider import LOGOUT_PATH, provider_of

BOT_DAYS = 30
"""A bot outlives its maker's logins, but not their last sign-in by more than this."""

_UNVOUCHED_MAKERS = f"""
SELECT DISTINCT maker FROM logins JOIN members USING (user_id) JOIN rooms ON rooms.id = room_id
LEFT JOIN sso_identities ON sso_identities.user_id = maker
WHERE only_room IS NOT NULL AND maker IS NOT NULL AND status = 'member' AND NOT rooms.deleted
  AND coalesce(signed_in_at < now() - interval '{BOT_DAYS} days', $1)
"""


@endpoint("POST", LOGOUT_PATH, needs=Who.ANYONE, max_bytes=32 * 1024)
async def back_channel_logout(call: Call, body: bytes) -> None:
    """For the provider: a form with a `logout_token`. It ends the logins of that `sid`, or else `sub`."""
    services, form = call.services, parse_qs(body.decode("ascii", "replace"))
    claims = await provider_of(services).verified(form.get("logout_token", [""])[0])
    check_logout_token(services.config, claims, services.coordinator.now())
    party = party_of(claims)
    note = partial(store.note_logout, logout=hashed(claims, "jti"), party=party)
    for user, login in await call.write(note, also=store.locks_for(party)):
        await call.write(partial(end_login, user=user, login=login), also=[USER(user)])


async def _dismiss_bots(services: Services, maker: str, transaction: Transaction) -> None:
    # Asked again under the lock: they may have signed in since they were listed.
    if await transaction.connection.fetch(
        f"{_UNVOUCHED_MAKERS} AND maker = $2", services.config.sso_only, maker
    ):
        rooms = await change_user(transaction, maker)
        for listener in services.listeners(ALL_LOGINS_ENDED):
            await listener(transaction, maker, rooms, OPERATOR)


async def tidy(services: Services) -> None:
    coordinator, config = services.coordinator, services.config
    if not config.sso_issuer:
        return
    await store.forget_old(coordinator.database)
    for [maker] in await coordinator.database.fetch(f"{_UNVOUCHED_MAKERS} LIMIT 1000", config.sso_only):
        await coordinator.write(partial(_dismiss_bots, services, maker), exclusive=[USER(maker)])
