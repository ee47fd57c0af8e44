"""Jobs that sleep until they are woken."""

from realtime.core import background
from realtime.core.background import job, wake
from tests.support.waiting import until


async def test_a_woken_job_runs_until_it_succeeds_and_then_sleeps(start_node, monkeypatch):
    monkeypatch.setattr(background, "JOBS", [])
    runs, beats = [], []

    @job("fails at first", every=0.001, when_woken=True)
    async def work(services):
        runs.append(1)
        if len(runs) < 3:
            raise LookupError

    @job("beat", every=0.001)
    async def beat(services):
        beats.append(services)

    async def let_time_pass():
        beats.clear()
        await until(lambda: len(beats) > 20)

    await start_node()
    await let_time_pass()
    assert not runs
    wake(beats[0], work)
    await until(lambda: len(runs) >= 3)
    await let_time_pass()
    assert len(runs) == 3
