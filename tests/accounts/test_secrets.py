import asyncio
import contextlib
from urllib.parse import urlsplit

from redis.asyncio import Redis

from tests.accounts.people import everything_stored, new_username, sign_in, sign_up
from tests.support.api import ApiError

PASSWORDS = ["first-s3cret", "second-s3cret", "room-s3cret", "mistyped-s3cret"]


async def _use_every_secret(api, node):
    """Returns the secret parts of the tokens, and the invite code."""
    username = new_username()
    account = await sign_up(api.anonymous(node), username, PASSWORDS[0])
    change = {"password": PASSWORDS[0], "new_password": PASSWORDS[1]}
    await account.request("PUT", "/api/users/me/password", change)
    again = await sign_in(api.anonymous(node), username, PASSWORDS[1])
    room = await again.create_room(password=PASSWORDS[2])
    guest = await api.guest(node)
    for mistake in (
        sign_in(api.anonymous(node), PASSWORDS[3], PASSWORDS[3]),
        guest.join(room, password=PASSWORDS[3]),
        guest.request("POST", "/api/sessions", data=f'{{"password": "{PASSWORDS[3]}'),
    ):
        with contextlib.suppress(ApiError):
            await mistake
    await guest.request("GET", f"/api/rooms/{room.id}?invite={room.code}")
    await guest.join(room, password=PASSWORDS[2])
    await guest.connect(room, "settings")
    return [client.token.partition(".")[2] for client in (account, again, guest)], room.code


async def test_no_secret_reaches_a_log(api, cluster):
    tokens, code = await _use_every_secret(api, cluster.a)
    # A request that is not HTTP is reported by the web server itself, which likes to quote it.
    for request in (
        f"GET / HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {tokens[0]}\x01\r\n\r\n",
        f"GET /api/rooms/1?invite={code} x HTTP/1.1\r\nHost: a\r\n\r\n",
        f"GET / HTTP/1.1\r\nHost: a\r\nCookie: matinee={tokens[1]}; more={'x' * 9000}\r\n\r\n",
    ):
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(cluster.a.url).port)
        writer.write(request.encode())
        assert b" 400 " in await reader.readline()
        writer.close()
    log = cluster.a.log
    assert "Matinee is ready" in log
    assert [secret for secret in (*PASSWORDS, *tokens, code, "$argon2") if secret in log] == []


async def test_tokens_and_passwords_are_stored_only_as_hashes(api, start_node, database_url, redis):
    node = await start_node(rate_limits=True)
    tokens, code = await _use_every_secret(api, node)
    stored = await everything_stored(database_url)
    assert stored.count("$argon2id$") == 2
    assert [secret for secret in (*PASSWORDS, *tokens) if secret in stored] == []

    async with Redis.from_url(redis.url) as client:
        keys = await client.keys(f"{node.coordinator._epochs.lease().id}:*")
        values = await client.mget(keys)
        for key in keys:
            if await client.type(key) == b"hash":
                values += await client.hvals(key)
    cached = b"\n".join([*keys, *filter(None, values)]).decode("latin-1")
    assert "wrong passwords" in cached
    assert "Film night" in cached
    assert [secret for secret in (*PASSWORDS, *tokens, code, "$argon2") if secret in cached] == []
