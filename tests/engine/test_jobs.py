"""Jobs that sleep until they are woken, and jobs that fail."""

from realtime.engine.feature import Feature
from realtime.engine.jobs import Job, wake
from realtime.errors import Refusal
from tests.support.waiting import until


async def test_a_woken_job_runs_until_it_succeeds_and_then_sleeps(start_node):
    runs, beats = [], []

    async def work(services):
        runs.append(1)
        if len(runs) < 3:
            raise LookupError

    async def beat(services):
        beats.append(services)

    async def let_time_pass():
        beats.clear()
        await until(lambda: len(beats) > 20)

    await start_node(
        [Feature(jobs=[Job("fails at first", work, 0.001, when_woken=True), Job("beat", beat, 0.001)])]
    )
    await let_time_pass()
    assert not runs
    wake(beats[0], work)
    await until(lambda: len(runs) >= 3)
    await let_time_pass()
    assert len(runs) == 3


async def test_a_job_that_meets_a_slow_disk_is_logged_without_a_traceback(start_node, caplog):
    async def work(services):
        raise Refusal("upload.disk_error", cause="It is slow")

    await start_node([Feature(jobs=[Job("on a slow disk", work, 0.001)])])
    [record] = await until(lambda: [each for each in caplog.records if "It is slow" in each.getMessage()])
    assert not record.exc_info
