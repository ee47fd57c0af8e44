"""Who may open a connection. The pump checks them again before it sends them anything."""

from collections.abc import Callable
from functools import partial

from realtime.access.rights import Login, Membership, admit
from realtime.access.store import find_keys, load_actors
from realtime.access.tokens import Token, key_login, link_secret
from realtime.engine import limits
from realtime.engine.batches import Batched
from realtime.engine.services import Caller, Services
from realtime.errors import Refusal


# The event loop accepts one connection in a pass. Unless that outpaces admission, a crowd queues in the
# listen backlog, where everyone else is behind it and nobody sees who has given up.
@partial(Batched, passes=4)
async def _load(services: Services, asked: list[tuple[Token, str]]) -> list[tuple[Login | None, Membership]]:
    """Past the caches, which would keep two entries that no connection asks for again."""
    return await load_actors(services.coordinator.database, asked)


@Batched
async def _find_keys(services: Services, logins: list[str]) -> list[tuple[str, str] | None]:
    return list(map((await find_keys(services.coordinator.database, logins)).get, logins))


async def identify_player(services: Services, digest: str, address: str) -> Caller:
    """Whose key a desktop player has. Unlike a token, a key does not say."""
    secret = link_secret(digest)
    if (found := await _find_keys(services, key_login(secret), group=address)) is None:
        raise Refusal("player_key.ended")
    user, base_url = found
    return Caller(Token.of_key(user, secret), services.config.public_url or base_url, address)


async def admit_connection(
    services: Services, caller: Caller, room: str, is_abandoned: Callable[[], bool] | None
) -> None:
    token = caller.require_token()
    login, membership = await _load(services, (token, room), group=room, is_abandoned=is_abandoned)
    admit(services.accept(login), membership, room)
    await limits.spend(services, (limits.NEW_CONNECTIONS, token.user))
    limit = limits.MAX_CONNECTIONS_PER_USER
    if services.config.rate_limits and len(services.activity.rooms_of(token.user)) >= limit:
        raise Refusal("connections.too_many", max=limit, seconds=10)
