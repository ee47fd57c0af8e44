"""Attendance: kept only on request, once for each person, and exported as text."""

import csv
import io
import time
from dataclasses import replace

import pytest

from realtime.app import FEATURES
from realtime.features import rooms
from realtime.features.attendance import recording
from realtime.features.attendance.spreadsheet import Sheet, as_text
from realtime.features.rooms import presence
from tests.rooms.scenes import make_bot, page
from tests.support.api import refused
from tests.support.mutation import swap
from tests.support.nodes import sql
from tests.support.waiting import until

MINUTE = 60_000
EVENING = 1_893_520_800_000  # 2030-01-01 18:00 UTC


async def attended(host, room, **period):
    return {each["user"]["name"]: each for each in (await page(host, room, "attendance", **period))["items"]}


async def add_visits(url, room, *visits):
    """Each is a person, and two times in minutes after `EVENING`."""
    for seq, (person, came, went) in enumerate(visits, 1):
        times = EVENING + came * MINUTE, EVENING + went * MINUTE
        await sql(
            url, "INSERT INTO attendance_visits VALUES ($1, $2, $3, $4, $5)", room.id, seq, person.id, *times
        )


async def test_two_nodes_record_one_visit_for_each_person_and_only_while_asked(
    api, start_node, database_url, monkeypatch
):
    jobs = [job._replace(every=0.05) if "presence" in job.name else job for job in rooms.FEATURE.jobs]
    features = [replace(each, jobs=jobs) if each is rooms.FEATURE else each for each in FEATURES]
    a, b = await start_node(features), await start_node(features)
    asked = []
    record = swap(monkeypatch, recording.record, lambda *given: asked.append(given[1]) or record(*given))
    (host, room), (other, plain) = await api.host(a), await api.host(a)
    ann, bob = await api.member(a, room, "Ann"), await api.member(b, room, "Bob")

    async def visits():
        return [
            tuple(row)
            for row in await sql(
                database_url, "SELECT user_id, went IS NULL FROM attendance_visits ORDER BY seq"
            )
        ]

    async def reach(*expected):
        async def reached():
            return await visits() == list(expected)

        await until(reached, what=expected)

    await other.connect(plain)
    await (await make_bot(host, room, "chat.read")).connect(room)
    tabs = [await ann.connect(room), await ann.connect(room), await ann.on(b).connect(room)]

    async def all_connected():
        return (await host.data(room, "presence"))["count"] == 2

    await until(all_connected)
    assert (asked, await visits()) == ([], [])

    await host.command(room, "attendance.keep", keep=True)
    assert await visits() == [(ann.id, True)]
    door = await api.anonymous(b).request("POST", f"/api/rooms/{room.id}/door", {"invite": room.code})
    assert door["attendance"]
    assert (await bob.data(room, "settings"))["attendance"]
    for tab in tabs[:2]:
        await tab.close()
    socket = await bob.connect(room)
    await reach((ann.id, True), (bob.id, True))
    await socket.close()
    await reach((ann.id, True), (bob.id, False))
    await bob.on(a).connect(room)  # A reload, or a node's restart.
    await reach((ann.id, True), (bob.id, True))

    await host.command(room, "attendance.keep", keep=False)
    assert await visits() == [(ann.id, False), (bob.id, False)]
    await host.command(room, "member.kick", user=bob.id)
    await host.command(room, "attendance.keep", keep=True)
    assert await visits() == [(ann.id, False), (bob.id, False), (ann.id, True)]
    await host.command(room, "attendance.erase")
    assert await visits() == [(ann.id, True)]
    assert set(asked) == {room.id}


async def test_a_killed_node_stops_counting_and_old_visits_make_way(
    api, start_node, database_url, monkeypatch
):
    node = await start_node()
    database, services = node.coordinator.database, node.node.engine.services
    host, room = await api.host(node)
    ann = await api.member(node, room, "Ann")
    await host.command(room, "attendance.keep", keep=True)

    async def connect_to_a_node_that_dies(lease):
        await presence.take_lease(database, lease)
        await presence.report(database, lease, [(room.id, ann.id)], [])
        await recording.record(database, room.id)

    async def pass_an_hour():
        await database.fetch("UPDATE attendance_visits SET came = came - 3600000, went = went - 3600000")
        await database.fetch("UPDATE attendance_rooms SET since = 0, valid_until = valid_until - 3600000")
        await database.fetch("UPDATE presence_leases SET renewed_at = now() - interval '1 hour'")

    monkeypatch.setattr(recording, "LEASE_SECONDS", 600)
    monkeypatch.setattr(presence, "LEASE_SECONDS", 7200)  # No node is left to expire it.
    await connect_to_a_node_that_dies("first")
    await pass_an_hour()
    assert (await attended(host, room))["Ann"]["seconds"] == recording.VALID_MS / 1000
    await recording.record(database, room.id)
    assert (await attended(host, room))["Ann"]["seconds"] == recording.VALID_MS / 1000

    await connect_to_a_node_that_dies("second")
    await pass_an_hour()
    await connect_to_a_node_that_dies("third")  # She is back, but nobody saw her in between.
    await pass_an_hour()
    found = (await attended(host, room))["Ann"]
    assert (found["visits"], found["seconds"]) == (3, 3 * recording.VALID_MS / 1000)

    monkeypatch.setattr(recording, "MAX_VISITS", 2)
    await recording.record(database, room.id)
    assert (await attended(host, room))["Ann"]["visits"] == 2
    too_old = (time.time() - 181 * 24 * 3600) * 1000
    await database.fetch("UPDATE attendance_visits SET came = $1 WHERE seq = 2", round(too_old))
    await recording.delete_old_visits(services)
    assert [tuple(row) for row in await sql(database_url, "SELECT seq FROM attendance_visits")] == [(3,)]


async def test_a_desktop_player_is_told_and_counted(api, cluster):
    host, room = await api.host(cluster.a)
    await host.command(room, "attendance.keep", keep=True)
    socket = await (await api.member(cluster.a, room, "Ann")).connect(room, transport="syncplay")
    assert list(await until(lambda: attended(host, room))) == ["Ann"]
    await socket.wait(lambda: "Attendance is kept" in str(socket.frames))


async def test_a_period_lists_each_person_once_under_the_name_that_they_have_now(api, cluster):
    host, room = await api.host(cluster.a)
    ann, guest, gone, formula = [
        await api.member(cluster.a, room, name) for name in ("Zoë", "G", "Gone", "=1+1")
    ]
    week = 7 * 24 * 60
    visits = [
        (ann, 0, 30),
        (guest, 20, 40),
        (ann, 50, 90),
        (gone, -10, 10),
        (formula, 5, 6),
        (ann, week, week + 5),
    ]
    await add_visits(cluster.database_url, room, *visits)
    credentials = {"username": f"pupil{ann.id}", "password": "open sesame"}
    await ann.sign_in("/api/accounts", **credentials)
    await guest.sign_in("/api/sessions", bring_rooms=True, **credentials)
    await gone.request("DELETE", "/api/users/me", {})

    lesson = {"since": EVENING, "until": EVENING + 60 * MINUTE}
    found = await attended(host, room, **lesson)
    assert {name: (each["seconds"] / 60, each["visits"]) for name, each in found.items()} == {
        "Zoë": (50, 2),
        "[deleted-user]": (10, 1),
        "=1+1": (1, 1),
    }
    assert list(await attended(host, room, since=EVENING + 24 * 60 * MINUTE)) == ["Zoë"]
    text = await page(host, room, "attendance/csv", zone="Asia/Kolkata", **lesson)
    assert text.startswith('\ufeff"Name",')
    rows = {name: rest for name, _, *rest in csv.reader(io.StringIO(text[1:]))}
    assert rows.keys() == {"Name", "Zoë", "Deleted user", "'=1+1"}
    assert rows["Zoë"] == ["2030-01-01 23:30:00", "2030-01-02 00:30:00", "50", "2"]
    text = await page(host, room, "attendance/csv", headings="姓名|Id|Llegada|Salida|=1+1|Visitas")
    assert '"已注销"' in await page(host, room, "attendance/csv", deleted="已注销", **lesson)
    assert text.startswith("""\ufeff"姓名","Id","Llegada (UTC)","Salida (UTC)","'=1+1","Visitas"\r\n""")
    with refused("invalid", "headings"):
        await page(host, room, "attendance/csv", headings="Nombre|Id")
    for zone in ("Mars/Olympus", "../etc", "Europe", ""):
        with refused("invalid", "no time zone"):
            await page(host, room, "attendance/csv", zone=zone)
    with refused("invalid", "until"):
        await attended(host, room, since=2, until=1)


@pytest.mark.parametrize(
    ("marked", "names"),
    [
        (
            True,
            [
                "=1+1",
                "+1",
                "-1",
                "@SUM(A1)",
                "  =1",
                "\t=1",
                "\r=1",
                "\u00a0=1",
                "\u200b=1",
                "＝1",
                "＋1",
                "＠A",
            ],
        ),
        (
            True,
            [
                "007",
                "1e5",
                "1/2",
                "１２",
                "(5)",
                "$5",
                "#N/A",
                "TRUE",
                "May 5",
                "sept2",
                "'quoted",
                '"=1',
                "",
            ],
        ),
        (False, ["Ann", "Zoë", "李雷", "May", "Trueman", "Guest 12", 'Ann "A", B', "a;=1", "Two\n=1+1"]),
    ],
)
def test_names_stay_text(marked, names):
    sheet = Sheet("Name")
    for name in names:
        sheet.add([as_text(name)])
    _, *rows = csv.reader(io.StringIO(sheet.encode().decode("utf-8-sig"), newline=""))
    assert rows == [["'" * marked + name] for name in names]
