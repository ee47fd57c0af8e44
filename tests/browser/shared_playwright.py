"""One Playwright for many tests, since starting its driver costs as much as a short test.

It lasts only as long as its event loop, so the tests that use a browser share a loop too.
"""

import asyncio
from contextlib import contextmanager, nullcontext

from playwright.async_api import async_playwright

from tests.support.waiting import PATIENCE


class SharedPlaywright:
    def __init__(self):
        self._playwright = self._runner = None

    @contextmanager
    def for_one_test(self):
        """Yields the loop's runner. Tasks that the test leaves are cancelled, as on its own loop."""
        if self._runner is None:
            self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
            self._playwright = self._runner.run(async_playwright().start())
        lasting = asyncio.all_tasks(self._runner.get_loop())
        yield self._runner
        self._runner.run(_cancel(asyncio.all_tasks(self._runner.get_loop()) - lasting))

    def use(self):
        """An async context manager. On any other loop, it starts a Playwright for the occasion."""
        is_ours = self._runner and self._runner.get_loop() is asyncio.get_running_loop()
        return nullcontext(self._playwright) if is_ours else async_playwright()

    def close(self):
        """The next test, if there is one, starts afresh."""
        runner, self._runner = self._runner, None
        if runner:
            with runner:
                runner.run(asyncio.wait_for(self._playwright.stop(), PATIENCE))


async def _cancel(tasks):
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=PATIENCE)
