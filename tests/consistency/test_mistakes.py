"""A newcomer's mistakes are named, and none gives a wrong result."""

import pytest

from consistency import (
    ConfigurationError,
    Domain,
    Model,
    ProtocolViolation,
    Request,
    Versioned,
    View,
    migrate,
)
from examples.coupons.shop import COUPON, OFFER
from tests.consistency.tools import CODE
from tests.support.nodes import new_database, sql


async def test_a_bad_migration_is_explained_and_leaves_nothing(postgres, tmp_path):
    url = postgres.url(await new_database(postgres))
    with pytest.raises(ConfigurationError, match=r"no folder of migrations at .*absent"):
        await migrate(url, [tmp_path / "absent"])
    layout = "-- Title\n-- depends:{}\n-- migrate: apply\n{}\n-- migrate: rollback\n".format
    for text, message in [
        ("CREATE TABLE t ();", r"0001_t\.sql.*starts with the lines"),
        (layout(" 0000_absent", "CREATE TABLE t ();"), r"0001_t\.sql.*depends: EARLIER_NAME"),
        (layout("", "CREATE TABLE t (c txet);"), r'0001_t.*type "txet" does not exist'),
    ]:
        (tmp_path / "0001_t.sql").write_text(text)
        with pytest.raises(ConfigurationError, match=message):
            await migrate(url, [str(tmp_path)])
    assert await sql(url, "SELECT FROM pg_tables WHERE schemaname = 'public'") == []


@pytest.mark.parametrize("together", [False, True])
async def test_a_repeat_never_returns_the_result_of_a_run_that_was_rolled_back(pair, together):
    a, _ = pair

    async def advance(transaction):
        return await transaction.store(COUPON(CODE))

    async def advance_silently(transaction):
        await advance(transaction)

    def write(body):
        return a.write(body, exclusive=[OFFER(CODE)], request=Request(CODE, "1", b""), together=together)

    assert await write(advance) == 2
    with pytest.raises(ProtocolViolation, match=r"transaction\.replay"):
        await write(advance)
    assert await write(advance_silently) is None
    assert await a.database.fetchval("SELECT version FROM coupons") == 2


@pytest.mark.parametrize("loaded", ["title", Versioned("title", 1), Versioned("title", (1, 1))])
async def test_a_load_with_the_wrong_versions_fails_before_anything_is_cached(start, loaded):
    async def load(_connection, _code):
        return loaded

    with pytest.raises(ProtocolViolation, match="one version for each source"):
        await (await start(None)).read(View("title", str, sources=[COUPON], load=load)(CODE))


async def test_a_domain_without_change_capture_is_named_at_start_up(start, caplog):
    await start(None, model=Model([COUPON, Domain("Cupon", OFFER, "coupons", ("code",))]))
    [warning] = [message for message in caplog.messages if "change capture" in message]
    assert "for the domain Cupon" in warning
