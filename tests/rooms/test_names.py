"""Nobody can pass for another member by name."""

import hashlib
import shutil
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from consistency import migrate
from consistency.write.statements import Statements
from realtime.access import names
from realtime.access.names import Register, skeleton, wanted_name
from realtime.app import MIGRATIONS
from realtime.features.rooms import joining, naming
from tests.accounts.people import everything_stored, new_username, sign_in, sign_up
from tests.rooms.scenes import another_invite, page
from tests.rooms.test_crowds import together
from tests.support.api import refused
from tests.support.mutation import both_ways, swap
from tests.support.nodes import new_database, sql
from tests.support.waiting import until

ALIKE = [
    [
        "Anna",
        "ANNA",
        "Аnnа",
        "ᎪNNᎪ",
        "Ａｎｎａ",
        "𝐀𝐧𝐧𝐚",
        "Ánna",
        "An\u200bna",
        " Anna\u3164",
        "Anna\u0e31",
        "Anna\ufe0f",
    ],
    ["Ian", "lan", "1an", "ian", "|an"],
    ["Marco", "rnarc0", "Μarϲο"],
    ["Иван", "иван", "Иʙaн"],
    ["Глеб", "глеб", "ΓЛЕБ"],
    ["كريم", "کریم"],
    ["カ口", "力ロ"],
    ["Anne"],
    ["An na", "An\u00a0 na"],
    ["कमल"],
    ["कुमल"],
    ["🍿"],
    ["🎬"],
]


def granted(*own_names):
    register = Register()
    return [register.grant(wanted_name("room", name)).text for name in own_names]


def by_id(data):
    return {item["id"]: item["name"] for item in data["items"]}


async def name_of(client, room):
    return (await client.data(room, "me"))["name"]


async def rename(client, name):
    await client.request("PATCH", "/api/users/me", {"name": name})


def test_texts_have_one_skeleton_exactly_if_they_look_alike():
    skeletons = [{skeleton(text) for text in group} for group in ALIKE]
    assert [found for found in skeletons if len(found) > 1] == []
    assert len(set.union(*skeletons)) == len(ALIKE)


def test_ordinary_names_that_a_reader_tells_apart_get_no_number():
    own_names = """Ali Aly Mia Maya Tom Tim Jon John 王伟 王玮 王薇 李明 李朋 张伟 張偉 さとう さどう
        민준 민주
        محمد محمود أحمد حسن حسين علي عمر عمرو राम रमा रीमा राज राजू Νίκος Νίκη Μαρία Μάριος Γιάννης Γιάννα
        Нина Инна Юля Уля Оля Аля Вера Нера Лена Лина דן רן דנה סון สมชาย สมชัย""".split()  # noqa: SIM905
    assert granted(*own_names) == own_names


def test_the_stored_slots_of_names_never_change():
    """If this fails, existing rooms no longer catch look-alikes: add a migration, and then new values."""
    slots = [wanted_name("room", name).own.slot for name in ("Anna", "Аnnа (12)")]
    assert [(key.hex(), number) for key, number in slots] == [
        ("ba5004d1cf62b4632e866f378adf0680", 1),
        ("ba5004d1cf62b4632e866f378adf0680", 12),
    ]
    # Characters that every supported Python knows.
    known = (chr(code) for code in range(0x20000) if unicodedata.ucd_3_2_0.category(chr(code))[0] != "C")
    text = " ".join([*known, *(text for group in ALIKE for text in group)])
    assert hashlib.sha256(skeleton(text).encode()).hexdigest()[:16] == "afa07b71941cf1b1"


@pytest.mark.parametrize(
    ("own_names", "expected"),
    [
        (["Anna", "anna", "An\u200ana"], ["Anna", "anna (2)", "An\u200ana (3)"]),
        (["Anna", "Anna", "Anna（2）"], ["Anna", "Anna (2)", "Anna（2） (2)"]),
        (["Anna (2)", "Anna", "Anna"], ["Anna (2)", "Anna", "Anna (3)"]),
        (["Anna (9)", "Anna", "Anna", "Anna (lO)"], ["Anna (9)", "Anna", "Anna (10)", "Anna (lO) (2)"]),
        (["Anna", f"Anna ({10**30})", "Anna"], ["Anna", f"Anna ({10**30}) (2)", "Anna (2)"]),
        (["Anna", "Anna" + "\u3000\u200b\u2800" * 20 + "."], ["Anna", "Anna ."]),
        (["Anna", "\u202eannA", "\u200f(2) Anna"], ["Anna", "annA (2)", "(2) Anna"]),
    ],
)
def test_a_number_cannot_be_forged(own_names, expected):
    assert granted(*own_names) == expected


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "А", " ", "(2)", "(3)", "(1)", "(", "2)", "\u202e"])).map("".join)
    )
)
def test_no_two_names_in_a_room_look_alike(own_names):
    assert len({skeleton(name).replace(" ", "") for name in granted(*own_names)}) == len(own_names)


@both_ways
async def test_a_look_alike_of_the_owner_is_numbered(api, start_node, monkeypatch, broken):
    if broken:
        swap(monkeypatch, names.skeleton, lambda text: text)
    node = await start_node()
    _, room = await api.host(node)
    assert await name_of(await api.member(node, room, "Ноst"), room) == ("Ноst" if broken else "Ноst (2)")


async def test_nobody_can_take_a_name_that_the_page_would_word(api, cluster):
    host, room = await api.host(cluster.a)
    for name in ("[operator]", "[deleted-user]", "[oper\u200eator]"):
        for method, path, body in [
            ("PATCH", "/api/users/me", {"name": name}),
            ("POST", "/api/guests", {"name": name}),
            ("POST", "/api/accounts", {"username": name, "password": "long enough"}),
        ]:
            with refused("invalid") as caught:
                await host.request(method, path, body)
            assert caught.value.body["reason"] == "field.reserved"
        for command, fields in [
            ("bot.create", {"name": name, "permissions": []}),
            ("settings.update", {"settings": {"name": name}}),
        ]:
            with refused("invalid") as caught:
                await host.command(room, command, **fields)
            assert caught.value.body["reason"] == "field.reserved"


async def test_the_name_in_the_room_is_the_one_given_everywhere(api, cluster):
    host, room = await api.host(cluster.a)
    socket = await host.connect(room, "chat", "presence", "members", "readiness", "reactions")
    twin = await api.member(cluster.b, room, "Host")
    own = await twin.connect(room, "me")
    person = {"id": twin.id, "name": "Host (2)"}
    assert (await own.state("me"))["name"] == "Host (2)"
    await own.call("chat.send", text="Hello")
    await socket.hear("Hello")
    assert socket.of("event", "chat")[-1]["data"]["user"] == person

    async def is_seen():  # A signal may be lost.
        await own.call("chat.react", reaction="like")
        return socket.of("signal", "reactions")

    assert (await until(is_seen))[0]["data"]["user"] == person
    await socket.state("presence", lambda data: person in data["items"])
    await socket.state("members", lambda data: by_id(data) == {host.id: "Host", twin.id: "Host (2)"})
    assert by_id(await page(host, room, "people", search="(2)")) == {twin.id: "Host (2)"}

    await twin.command(room, "playlist.add", url="https://example.org/film.mp4")
    cue = (await twin.data(room, "playback"))["cue"]
    await own.call("player.report", cue=cue, status="unable", trouble="format")
    await socket.state("readiness", lambda data: person | {"trouble": "format"} in data["troubles"])

    await host.command(room, "member.role", user=twin.id, role="moderator")
    bot = await twin.command(room, "bot.create", name="host", permissions=[])
    assert bot["user"]["name"] == "host (3)"
    [listed] = (await host.data(room, "bots"))["items"]
    assert (listed["name"], listed["maker"]) == ("host (3)", person)
    newest, earlier = (await page(host, room, "audit"))["items"][:2]
    assert (newest["actor"], earlier["target"]) == (person, person)

    asking = await api.guest(cluster.b, "HOST")
    await asking.join(await another_invite(host, room, approval=True))
    assert by_id(await host.data(room, "waiting")) == {asking.id: "HOST (4)"}
    await host.command(room, "member.approve", user=asking.id)
    assert await name_of(asking, room) == "HOST (4)"


async def test_whoever_had_a_name_first_keeps_it(api, cluster):
    host, room = await api.host(cluster.a)
    elsewhere = await host.create_room()
    first, second = [await api.member(node, room, "Anna") for node in (cluster.a, cluster.b)]
    socket = await host.on(cluster.b).connect(room, "me", "presence")
    await first.command(room, "member.leave")
    await rename(host, "Anna")
    assert (await name_of(host, room), await name_of(host, elsewhere)) == ("Anna (3)", "Anna")
    await socket.state("me", lambda me: me["name"] == "Anna (3)")
    await socket.state("presence", lambda data: by_id(data) == {host.id: "Anna (3)"})
    await rename(second, "ANNA")
    await first.join(room)
    assert [await name_of(each, room) for each in (first, second)] == ["Anna", "ANNA (2)"]

    # A name that was changed while outside is checked at the door.
    await second.command(room, "member.leave")
    await rename(first, "Bea")
    await rename(second, "Bea")
    assert by_id(await page(host, room, "people", status="left")) == {second.id: "ANNA (2)"}
    await second.join(room)
    assert await name_of(second, room) == "Bea (2)"
    assert await name_of(await api.member(cluster.b, room, "Anna"), room) == "Anna (4)"


async def test_a_former_name_stays_taken_for_everyone_else(api, start_node, database_url, monkeypatch):
    monkeypatch.setattr(naming, "MAX_FORMER_NAMES", 2)
    host, room = await api.host(node := await start_node())

    async def given_for(name):
        return await name_of(await api.member(node, room, name), room)

    await rename(host, "Boss")
    assert await given_for("Ноst") == "Ноst (2)"
    await rename(host, "Host")
    assert (await name_of(host, room), await given_for("Boss")) == ("Host", "Boss (2)")

    fickle = await api.member(node, room, "One")
    for name in ("Two", "Three", "Four"):
        await rename(fickle, name)
    assert [await given_for(name) for name in ("One", "Two")] == ["One", "Two (2)"]
    await fickle.request("DELETE", "/api/users/me", {})
    assert [await given_for(name) for name in ("Three", "Four")] == ["Three", "Four"]
    assert await sql(database_url, "SELECT FROM former_names WHERE user_id = $1", fickle.id) == []

    await sign_up(account := await api.member(node, room, "Account"), username := new_username())
    await sign_in(await api.member(node, room, "Visitor"), username, bring_rooms=True)
    assert (await name_of(account, room), await given_for("Visitor")) == ("Account", "Visitor (2)")


async def test_a_guest_who_signs_in_keeps_their_name_or_has_the_accounts_checked(api, cluster):
    host, room = await api.host(cluster.a)
    for guest_name, account_name, expected in (("Anna", "Anna", "Anna"), ("Bea", "Host", "Host (2)")):
        await sign_up(await api.guest(cluster.a, account_name), username := new_username())
        guest = await api.member(cluster.b, room, guest_name)
        account = await sign_in(guest, username, bring_rooms=True)
        assert await name_of(account, room) == expected
    assert [*by_id(await host.data(room, "members")).values()] == ["Host", "Anna", "Host (2)"]


async def test_a_crowd_with_one_name_is_numbered_by_one_statement(api, start_node, monkeypatch):
    node = await start_node()
    host, room = await api.host(node)
    guests = [await api.guest(node, "Host") for _ in range(12)]
    queries = []
    fetch = swap(monkeypatch, Statements.fetch, lambda *a: queries.append(a[1]) or fetch(*a))
    await together(monkeypatch, node, joining._enter_together, (guest.join(room) for guest in guests))
    assert queries.count(naming._LOOK_UP) == 1
    expected = {"Host", *(f"Host ({number})" for number in range(2, 14))}
    assert {*by_id(await host.data(room, "members")).values()} == expected


async def test_other_programs_changes_are_followed_and_a_deleted_name_goes(api, start_node, database_url):
    node = await start_node()
    host, room = await api.host(node)
    renamed, inserted = await api.member(node, room, "Anna"), await api.guest(node, "Host")
    socket = await renamed.connect(room, "me")
    await sql(database_url, "UPDATE users SET name = 'H0st' WHERE id = $1", renamed.id)
    await socket.state("me", lambda me: me["name"] == "H0st (2)")
    insert = "INSERT INTO members (room_id, user_id, status) VALUES ($1, $2, 'member')"
    await sql(database_url, insert, room.id, inserted.id)
    await socket.observe("members")
    await socket.state("members", lambda data: by_id(data).get(inserted.id) == "Host (3)")
    assert await name_of(inserted, room) == "Host (3)"

    inside, gone, by_sql = [await api.member(node, room, "Zenobia") for _ in range(3)]
    for each in (gone, by_sql):
        await each.command(room, "member.leave")
    for each in (inside, gone):
        await each.request("DELETE", "/api/users/me", {})
    await sql(
        database_url, "UPDATE users SET deleted = true, name = '[deleted-user]' WHERE id = $1", by_sql.id
    )

    async def all_are_nameless():
        return {*by_id(await page(host, room, "people", status="left")).values()} == {"[deleted-user]"}

    await until(all_are_nameless)
    assert "Zenobia" not in await everything_stored(database_url)


async def test_stored_members_are_named_with_hosts_first(postgres, tmp_path):
    url = postgres.url(await new_database(postgres))
    for released in MIGRATIONS.glob("000[1-6]_*.sql"):
        shutil.copy(released, tmp_path)
    await migrate(url, [tmp_path])
    await sql(url, "INSERT INTO rooms (id, name) VALUES ('one', 'One'), ('two', 'Two')")
    people = [
        ("banned", "one", "Anna", "banned", "member"),
        ("early", "one", "Аnnа", "member", "member"),
        ("late", "one", "anna", "member", "member"),
        ("owner", "one", "Anna", "member", "owner"),
        ("other", "two", "Anna", "member", "member"),
        ("deleted", "two", "[deleted-user]", "left", "member"),
    ]
    for user, room, name, status, role in people:
        await sql(url, "INSERT INTO users (id, name, deleted) VALUES ($1, $2, $1 = 'deleted')", user, name)
        insert = "INSERT INTO members (room_id, user_id, status, role) VALUES ($1, $2, $3, $4)"
        await sql(url, insert, room, user, status, role)
    await migrate(url, [MIGRATIONS])
    assert dict(await sql(url, "SELECT user_id, name FROM room_names")) == {
        "owner": "Anna",
        "early": "Аnnа (2)",
        "late": "anna (3)",
        "banned": "Anna (4)",
        "other": "Anna",
    }
