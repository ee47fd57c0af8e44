"""Saves a small backup with every feature's data, which every later release must be able to open.

    .venv/bin/python -m tests.operations.schema_fixture

Run it for each release. It writes VERSION.backup, and VERSION.json with what the API showed of that data.
"""

import asyncio
import hashlib
import json
import re
import shutil
import tempfile
import time
import tomllib
from dataclasses import replace
from functools import partial
from pathlib import Path

from consistency.admin.migrations import migration_files
from realtime.app import FEATURES, MIGRATIONS, running
from realtime.config import Config
from realtime.features.chat.events import PRUNE_INTERVAL
from tests.media.films import make_film
from tests.operations.helpers import matinee, succeeded
from tests.operations.sample_data import ROOM_PASSWORD, Recorder, fill
from tests.sso.realms import Realm, post_logout, provider_process
from tests.support.api import Api
from tests.support.nodes import LocalNode, sql
from tests.support.servers import PostgresServer, free_port
from tests.support.waiting import until
from tests.uploads.sending import Sender, upload

SCHEMAS = Path(__file__).with_name("schemas")
VERSION = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["version"]
SITE = "https://example.org"
_STYLED = """[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,{\\i1}Good evening
"""
# Seconds between the runs of some jobs: one must have run, and the others would empty their queues.
_JOBS = {"uptime": 0.1} | dict.fromkeys(
    ("upload folder", "chat-retention", "deleted names", "playlist-removals"), 3600
)
_TABLES = """
SELECT relname FROM pg_class
WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relpersistence = 'p'
"""


def migration_digests():
    """Imports are left out, since what a migration in Python uses may move."""
    texts = {path.name: path.read_text("utf-8") for path in sorted(migration_files([MIGRATIONS]))}
    return {
        name: hashlib.sha256(re.sub(r"(?m)^(from \S+ )?import .*\n", "", text).encode()).hexdigest()
        for name, text in texts.items()
    }


async def empty_tables(url):
    """`setup_links` is left out, since it is empty wherever there is an administrator."""
    names = [name for (name,) in await sql(url, _TABLES) if name != "setup_links"]
    queries = (f"SELECT '{name}' WHERE NOT EXISTS (TABLE {name})" for name in names)
    return [name for (name,) in await sql(url, " UNION ALL ".join(queries))]


async def _add_films(record, host, room, film):
    async def listed():
        return (await host.request("GET", "/api/library?deep=true&search=Short"))["items"]

    [item] = await until(listed)
    media = (await record.command(host, room, "playlist.add", url=item["url"]))["media"]
    uploaded = await upload(host, room, film)
    await record.command(host, room, "playlist.rename", media=uploaded, title="Our own")
    tracks = f"media/{media}/subtitles"
    track = await record.post(host, f"/api/rooms/{room.id}/{tracks}?id=styled", text=_STYLED)
    record.watch(room, f"{tracks}/{track['id']}/text", "uploads")

    async def measured():
        return all(item["duration"] for item in (await host.data(room, "playlist"))["items"][-2:])

    await until(measured)


async def _add_lasting(api, node, record, host, room):
    """What stays as it is, however old the backup grows."""
    command = partial(record.command, host, room)
    invite = await command("invite.create")
    await command("attendance.keep", keep=True)
    await command("newcomers.configure", approval=True)
    namesake = await api.guest(node, "Zoë")
    await namesake.join(room, invite=invite["code"], password=ROOM_PASSWORD)
    await host.connect(room)
    await until(partial(_attended, host, room))
    await command("attendance.keep", keep=False)
    question = await command("chat.send", text="Ready?")
    await command("chat.send", text="@Zoë?", reply_to=question["id"], mentions=[namesake.id])
    await command("chat.pin", text="Be kind")
    await command("chat.filter", words=["spoiler*"], links=True)
    await command("chat.slow_mode", seconds=5)
    poll = await command("poll.create", question="Again?", answers=["Yes", "No"])
    await host.command(room, "poll.vote", poll=poll["poll"], answer=1)
    await command("player_key.create")
    record.watch(room, "attendance", "newcomers", "chat_filter", "poll", "poll/own", "chat/history")


async def _attended(host, room):
    return (await host.read(room, "attendance"))["count"]


async def _add_passing(api, node, host, film):
    """What time will end, in a room whose replies are not kept."""
    room = await host.create_room("In full swing")
    command = partial(host.command, room)
    await command("attendance.keep", keep=True)
    await command("chat.slow_mode", seconds=5)
    ann, bob, gone = [await api.member(node, room, name) for name in ("Ann", "Bob", "Gone")]
    for person in (ann, gone):
        await person.command(room, "chat.send", text="Hello")
    for number in range(PRUNE_INTERVAL):
        await command("chat.send", text=str(number))
    await gone.request("DELETE", "/api/users/me", {})
    await ann.request("PATCH", "/api/users/me", {"name": "Anne"})
    await bob.command(room, "member.leave")
    await bob.join(room, invite=(await command("invite.create"))["code"])
    await command("member.timeout", user=bob.id, seconds=3600)

    items = [{"url": f"https://example.org/{n}.mp4"} for n in range(3)]
    first, second, third = (await command("playlist.add_many", items=items))["media"]
    await command("playback.seek", media=first, position=600)
    await command("playback.select", media=second)
    await command("playlist.remove", media=await upload(host, room, film))
    await Sender.start(host, room, film, "Unfinished.mkv")
    await command("playlist.remove", media=third, undoable=True)
    await command("schedule.set", media=first, at=round(time.time() + 86400) * 1000)

    sockets = [await person.connect(room) for person in (host, ann, bob)]
    cue = (await command("playback.ready_check", media=second))["cue"]
    await sockets[1].call("player.report", cue=cue, status="ready", duration=7200)
    await command("playback.play", media=second)
    await command("playback.seek", media=second, position=60)
    await command("playback.play", media=second)  # Without waiting for Ann.
    await sockets[0].observe("presence")
    await sockets[0].state("presence", lambda presence: presence["count"] == 3)
    await (await api.member(node, room, "Script")).command(room, "playback.vote_skip", media=second)
    await sockets[1].call("voice.join")


async def _add_sign_on(api, node, realm):
    await realm.register(SITE)
    for account in ("carol", "dave"):
        await realm.sign_in(api.anonymous(node), account)
    await post_logout(api.anonymous(node), realm.logout_token(sub="dave"))


def _with_retimed_jobs(feature):
    return replace(feature, jobs=[job._replace(every=_JOBS.get(job.name, job.every)) for job in feature.jobs])


async def _fill_everything(url, folder, api, realm):
    async def admin(*arguments):
        succeeded(await matinee("admin", *arguments, "--database-url", url))

    (folder / "Films").mkdir()
    film = Path(shutil.copy(make_film(seconds=2), folder / "Films/Short film.mkv"))
    settings = {"data_dir": folder, "media": (folder / "Films",), "syncplay_port": free_port()}
    config = Config(database_url=url, port=0, rate_limits=False, **settings, **realm.settings(SITE))
    async with running(config, list(map(_with_retimed_jobs, FEATURES))) as started:
        node, record = LocalNode(started), Recorder()
        host, room = await fill(api, node, record, admin)
        await _add_films(record, host, room, film)
        await _add_lasting(api, node, record, host, room)
        await _add_sign_on(api, node, realm)
        await _add_passing(api, node, host, film)
        seen = await record.finish(host)
    await sql(url, "UPDATE rooms SET name = 'Renamed by hand' WHERE name = 'In full swing'")
    return seen


async def main():
    backup = SCHEMAS / f"{VERSION}.backup"
    with (
        PostgresServer() as postgres,
        provider_process() as provider,
        tempfile.TemporaryDirectory() as folder,
    ):
        api = Api()
        try:
            seen = await _fill_everything(postgres.url(), Path(folder), api, Realm(api, provider))
        finally:
            await api.close()
        if empty := await empty_tables(postgres.url()):
            raise SystemExit(f"These tables are empty: {', '.join(empty)}. Use their features in {__file__}.")
        backup.unlink(missing_ok=True)
        succeeded(await matinee("backup", backup, "--database-url", postgres.url()))
    seen["migrations"] = migration_digests()
    backup.with_suffix(".json").write_text(json.dumps(seen, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    asyncio.run(main())
