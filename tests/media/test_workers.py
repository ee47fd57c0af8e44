"""Workers, their scheduler and their cache. The tasks are plain functions, run in real worker processes."""

import asyncio
import os
import shutil
import signal
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from consistency import Overloaded
from realtime.errors import Refusal
from realtime.media import cache, scheduler
from realtime.media.scheduler import Lane, Scheduler, Work
from realtime.media.source import Source
from tests.support.waiting import until

SOURCE = Source(path="unused", name="unused", size=1, key="ab")


def note(log, text, gate=None):
    """Runs in a worker."""
    with Path(log).open("a") as file:
        file.write(f"{text}\n")
    while gate and not Path(gate).exists():
        time.sleep(0.005)
    return text.encode()


def refuse(log):
    note(log, "refused")
    raise Refusal("film.too_long", hours=100)


@pytest.fixture
async def workers(tmp_path):
    made = Scheduler(tmp_path / "cache", 10_000, nodes=1000)
    yield made
    pids = made.pool.pids
    await made.close()
    assert not any(map(psutil.pid_exists, pids))


@pytest.fixture
def scene(tmp_path):
    class Scene:
        log, gate = tmp_path / "log", tmp_path / "gate"

        def work(self, name, lane=Lane.PLAYING, *, held=False):
            return Work(SOURCE, name, partial(note, self.log, name, held and self.gate), lane)

        def begun(self):
            return self.log.read_text().split() if self.log.exists() else []

    return Scene()


async def reason_of(attempt):
    with pytest.raises(Refusal) as caught:
        await attempt
    return caught.value.reason


async def test_all_who_ask_share_one_result_also_across_nodes(workers, scene, tmp_path):
    other, work = Scheduler(tmp_path / "cache", 10_000), scene.work("a", held=True)
    asking = asyncio.gather(*(each.get(work) for each in [workers, other] * 5))
    await until(lambda: scene.begun() and other.pool.pids and workers.pool.pids)
    scene.gate.touch()
    assert {cached.path.read_bytes() for cached in [*await asking, await workers.get(work)]} == {b"a"}
    assert scene.begun() == ["a"]
    await other.close()


async def test_no_worker_starts_once_they_are_closed(workers, scene):
    await workers.close()
    with pytest.raises(Overloaded):
        await workers.get(scene.work("late"))
    assert workers.pool.pids == []


async def test_the_nearest_deadline_goes_first_and_abandoned_work_is_dropped(workers, scene):
    first = asyncio.create_task(workers.get(scene.work("first", Lane.BROWSING, held=True)))
    await until(scene.begun)
    asked = {"late": 30, "soon": 1, "dropped": 0, "middle": 10}
    tasks = {n: asyncio.create_task(workers.get(scene.work(n, Lane.BROWSING), s)) for n, s in asked.items()}
    await asyncio.sleep(0)
    tasks.pop("dropped").cancel()
    scene.gate.touch()
    await asyncio.gather(first, *tasks.values())
    assert scene.begun() == ["first", "soon", "middle", "late"]


@pytest.mark.parametrize("lane", [Lane.TRANSCODING, Lane.SCANNING, Lane.BROWSING])
async def test_slow_work_does_not_hold_up_a_player(workers, scene, lane):
    slow = asyncio.gather(
        workers.get(scene.work("slow", lane, held=True)), workers.get(scene.work("both", lane))
    )
    await until(scene.begun)
    await workers.get(scene.work("both"))
    assert scene.begun() == ["slow", "both"]
    scene.gate.touch()
    await slow


async def test_a_transcode_that_nobody_waits_for_is_ended(workers, scene):
    stale = asyncio.create_task(workers.get(scene.work("stale", Lane.TRANSCODING, held=True)))
    await until(scene.begun)
    [pid] = workers.pool.pids
    stale.cancel()
    await workers.get(scene.work("next", Lane.TRANSCODING))
    await until(lambda: not psutil.pid_exists(pid))


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        (partial(signal.raise_signal, signal.SIGSEGV), "film.crashed"),
        (partial(bytearray, 4 * 2**30), "film.too_demanding"),
        (partial(time.sleep, 600), "film.too_demanding"),
    ],
    ids=["crash", "memory", "time"],
)
async def test_a_bad_task_costs_only_its_own_worker(workers, scene, monkeypatch, run, reason):
    monkeypatch.setitem(scheduler.MAX_SECONDS, Lane.BROWSING, 1 if run.func is time.sleep else 30)
    good = asyncio.create_task(workers.get(scene.work("good", held=True)))
    assert await reason_of(workers.get(Work(SOURCE, "bad", run, Lane.BROWSING))) == reason
    # It is not tried again at once, though this time it would succeed.
    assert await reason_of(workers.get(scene.work("bad"))) == reason
    scene.gate.touch()
    assert (await good).path.read_bytes() == b"good"


async def test_the_task_of_a_worker_that_is_killed_is_done_by_another(workers, scene):
    asking = asyncio.create_task(workers.get(scene.work("a", held=True)))
    await until(scene.begun)
    os.kill(*workers.pool.pids, signal.SIGKILL)
    await until(lambda: len(scene.begun()) == 2 or asking.done())
    scene.gate.touch()
    assert (await asking).read() == b"a"


async def test_a_result_that_is_deleted_before_it_is_read_can_be_asked_for_again(workers, scene):
    cached = await workers.get(scene.work("a"))
    cached.path.unlink()
    with pytest.raises(Refusal) as caught:
        cached.read()
    assert caught.value.retryable
    assert (await workers.get(scene.work("a"))).read() == b"a"


async def test_a_worker_that_died_while_idle_is_replaced(workers, scene):
    await workers.get(scene.work("a"))
    os.kill(*workers.pool.pids, signal.SIGKILL)
    await until(lambda: not workers.pool.pids)
    await workers.get(scene.work("b"))


async def test_a_worker_has_none_of_the_nodes_secrets(workers, monkeypatch):
    monkeypatch.setenv("MATINEE_DATABASE_URL", "postgresql://user:secret@host")
    cached = await workers.get(Work(SOURCE, "variable", partial(os.getenv, "MATINEE_DATABASE_URL")))
    assert cached.path.read_bytes() == b"null"


async def test_the_cache_is_bounded_private_and_safe_to_delete(workers, tmp_path):
    def size():
        return sum(entry.stat().st_size for entry in os.scandir(tmp_path / "cache/recent"))

    works = [Work(SOURCE, str(number), partial(bytes, 1000)) for number in range(30)]
    for work in works:
        await workers.get(work)
    await workers.tidy()
    assert 5000 < size() <= 9000
    assert workers.find(works[-1])
    assert not workers.find(works[0])
    assert (tmp_path / "cache").stat().st_mode & 0o077 == 0
    shutil.rmtree(tmp_path / "cache")
    assert (await workers.get(works[-1])).size == 1000


async def test_only_what_is_lasting_and_not_an_uploads_outlives_its_use(workers):
    upload = Source(path="unused", name="unused", size=1, key="cd", part_size=1)
    works = [Work(s, f"{n}", bytes(1).__bytes__, lasting=n) for s in (SOURCE, upload) for n in (True, False)]
    for work in works:
        long_ago = time.time() - scheduler.MAX_UNUSED_SECONDS - 1
        os.utime((await workers.get(work)).path, (long_ago, long_ago))
    await workers.tidy()
    assert [bool(workers.find(work)) for work in works] == [True, False, False, False]


def test_the_cache_gives_way_on_a_disk_that_is_nearly_full(tmp_path, monkeypatch):
    for number in range(100):
        with (tmp_path / str(number)).open("wb") as file:
            file.truncate(2**20)
    cache.Cache(tmp_path, 2**30, 3600).trim()
    assert len(list(tmp_path.iterdir())) == 100
    monkeypatch.setattr(cache, "RESERVED_BYTES", 2**60)
    cache.Cache(tmp_path, 2**30, 3600).trim()
    assert 50 < len(list(tmp_path.iterdir())) <= 64


async def test_a_full_disk_is_named_and_leaves_no_half_result(workers, scene):
    work = scene.work("a")
    path = (await workers.get(work)).path
    path.unlink()
    path.with_suffix(".part").symlink_to("/dev/full")
    assert await reason_of(workers.get(work)) == "film.disk_full"
    assert not workers.find(work)
    path.with_suffix(".part").unlink()
    assert (await workers.get(work)).path.read_bytes() == b"a"


async def test_a_cache_that_cannot_be_read_is_named_and_not_tidied(workers, scene, tmp_path):
    (tmp_path / "cache").symlink_to("cache")
    assert await reason_of(workers.get(scene.work("a"))) == "film.no_cache"
    await workers.tidy()


async def test_a_scan_that_ends_in_a_refusal_is_not_repeated(workers, scene):
    work = Work(SOURCE, "scan", partial(refuse, scene.log), Lane.SCANNING)
    for _ in range(2):
        with pytest.raises(Refusal, match="100 hours"):
            await workers.get(work)
    assert scene.begun() == ["refused"]
