"""What a node does as it stops."""

import asyncio
from types import SimpleNamespace

from consistency import Unavailable
from realtime.engine import jobs


async def test_one_that_fails_or_hangs_keeps_no_other_from_running(monkeypatch):
    monkeypatch.setattr(jobs, "_LAST_JOBS_SECONDS", 0)
    ran = []

    async def fails(services):
        raise Unavailable("PostgreSQL is down")

    async def hangs(services):
        await asyncio.Event().wait()

    async def closes(services):
        ran.append("closes")

    listed = [jobs.Job(work.__name__, work, every=1, at_stop=True) for work in (fails, hangs, closes)]
    await jobs.run_last_jobs(SimpleNamespace(catalog=SimpleNamespace(jobs=listed)))
    assert ran == ["closes"]
