"""A server process under the launcher."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import msgspec
from prometheus_client.parser import text_string_to_metric_families

from tests.faults import launcher
from tests.support.nodes import NodeProcess

SOURCE = Path(__file__).parents[2]


class LaunchedNode(NodeProcess):
    def __init__(self, database_url, redis_url, conditions, *options):
        super().__init__(database_url, redis_url, *options)
        self._command[:3] = [sys.executable, "-P", launcher.__file__]
        self._conditions = conditions
        self.wrapper = []
        """A command that replaces itself with the node's."""

    def keep_data_in(self, folder):
        self._command[self._command.index("--data-dir") + 1] = str(folder)
        self.data_dir = folder

    def launch(self):
        if self.process:
            self.process.stdin.close()
        self.process = subprocess.Popen(
            [*self.wrapper, *self._command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            # Without cached bytecode, a restart spends most of its time compiling.
            env=os.environ | {"PYTHONPATH": str(SOURCE), "PYTHONDONTWRITEBYTECODE": ""},
            # If the harness is killed, the kernel then ends even a frozen node, as an orphaned stopped group.
            process_group=0,
        )
        self.impose()

    @property
    def running(self):
        return self.process.poll() is None

    def impose(self, **changes):
        """Change the node's `Conditions`. They outlast a restart."""
        self._conditions = msgspec.structs.replace(self._conditions, **changes)
        try:
            self.process.stdin.write(msgspec.json.encode(self._conditions) + b"\n")
        except BrokenPipeError:
            return

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    async def scrape(self, names=()):
        """These metrics, or all, to pass to `total`. Raises `OSError` if the node does not answer."""
        query = urlencode({"name[]": names}, doseq=True)
        text = await asyncio.to_thread(self._get, f"http://127.0.0.1:{self.metrics_port}/metrics?{query}")
        return list(text_string_to_metric_families(text))

    def tracebacks(self):
        lines = self.log.splitlines()
        return [
            "\n".join(lines[max(n - 1, 0) : n + 40]) for n, line in enumerate(lines) if "Traceback" in line
        ]

    def __exit__(self, *_):
        self.kill()
        self.process.stdin.close()
        self._output.close()
        self._folder.cleanup()
