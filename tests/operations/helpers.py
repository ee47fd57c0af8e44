import asyncio
import json
import subprocess
import sys

from click.testing import CliRunner

from realtime.cli import main
from tests.cli.helpers import environment


async def matinee(*arguments):
    """Runs a command in a thread of this process. Returns its status and output."""
    result = await asyncio.to_thread(
        CliRunner().invoke, main, list(map(str, arguments)), catch_exceptions=False
    )
    return result.exit_code, result.output


def succeeded(outcome):
    status, output = outcome
    assert status == 0, output


def matinee_process(*arguments, **options):
    command = [sys.executable, "-m", "realtime", *map(str, arguments)]
    return subprocess.run(command, env=environment(), capture_output=True, check=False, **options)


def records(log):
    return [json.loads(line) for line in log.splitlines() if line.startswith("{")]
