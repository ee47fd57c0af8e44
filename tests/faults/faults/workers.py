"""Kills a media worker of one of the harness's own nodes in the middle of a task."""

import asyncio
from contextlib import suppress
from pathlib import Path

import psutil

from tests.faults.faults.registry import fault

_interrupted = set()
"""A task whose worker is killed twice is blamed on its file, and is rightly refused."""


def _task_of(worker):
    """The result that it is writing."""
    files = (descriptor.readlink() for descriptor in Path(f"/proc/{worker.pid}/fd").iterdir())
    return next((file for file in files if file.suffix == ".part" and file not in _interrupted), None)


def _kill_if_at_work(worker):
    with suppress(psutil.Error, OSError):
        if _task_of(worker):
            worker.suspend()  # So that it does not go on to another task meanwhile.
            try:
                if task := _task_of(worker):
                    _interrupted.add(task)
                    worker.kill()
                    return True
            finally:
                with suppress(psutil.NoSuchProcess):
                    worker.resume()
    return False


def _empty(cache):
    for result in cache.glob("*/*"):
        if not result.suffix:
            result.unlink(missing_ok=True)


@fault("process", 3.0, 5.0)
async def media_worker_killed(target):
    """It waits for one to be at work, and keeps emptying the node's cache so that there is work."""
    node = target.site.node
    with suppress(TimeoutError, psutil.NoSuchProcess):
        async with asyncio.timeout(target.seconds):
            while True:
                _empty(node.data_dir / "cache")
                workers = psutil.Process(node.process.pid).children()
                for _ in range(100):
                    if any(map(_kill_if_at_work, workers)):
                        return True
                    await asyncio.sleep(0.002)
    return False
