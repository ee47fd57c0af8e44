"""A worker process. It runs one task after another for its node, and stops when the node's socket closes.

A task comes pickled. The answer is a line of JSON, since a file may have corrupted the worker. The result
itself goes straight into the cache, so a film's bytes never pass through the node's Python.
"""

import errno
import fcntl
import os
import pickle
import resource
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from realtime.errors import Param, Refusal
from realtime.files import path_exists
from realtime.media.source import MissingBytes

MAX_MEMORY_BYTES = 3 * 2**30


class Task(NamedTuple):
    run: Callable[[], object]
    """Returns bytes, or a value that is stored as JSON."""
    target: Path | None
    """Without one, the result follows the answer, as MessagePack."""
    seconds: int


class Answer(msgspec.Struct, frozen=True):
    """All empty if the result is in the cache."""

    missing_offset: int | None = None
    reason: str | None = None
    params: dict[str, Param] = {}
    bug: str | None = None
    size: int = 0
    """Of a result that follows."""


class _TaskReader(pickle.Unpickler):
    """Imports a task's module without running its package's `__init__`.

    A feature's assembles the feature, and so imports most of the server: 50 MiB that no task needs.
    """

    def find_class(self, module: str, name: str) -> Any:
        package = module.rpartition(".")[0]
        if package.startswith("realtime.") and package not in sys.modules and (spec := find_spec(package)):
            sys.modules[package] = module_from_spec(spec)
        return super().find_class(module, name)


def _store(task: Task, target: Path) -> None:
    """Nodes that share a cache take turns at a result, so that only the first makes it."""
    unfinished = target.with_suffix(".part")
    target.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    target.parent.mkdir(exist_ok=True)
    with unfinished.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if path_exists(target):
            return
        result = task.run()
        if os.fstat(file.fileno()).st_size:  # An earlier worker died while writing.
            file.truncate(0)
        file.write(result if isinstance(result, bytes) else msgspec.json.encode(result))
        file.flush()
        unfinished.replace(target)


def _answer(task: Task, result: bytearray) -> Answer:
    try:
        if task.target:
            _store(task, task.target)
        else:
            result += msgspec.msgpack.encode(task.run())
    except MissingBytes as missing:
        return Answer(missing_offset=missing.offset)
    except Refusal as refusal:
        return Answer(reason=refusal.reason, params=refusal.params)
    except MemoryError:
        return Answer(reason="film.too_demanding")
    except OSError as error:
        reason = "film.disk_full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "film.no_cache"
        return Answer(reason=reason, params={"cause": error.strerror or ""})
    except Exception:
        return Answer(bug=traceback.format_exc())
    return Answer(size=len(result))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the node.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    # Codecs print, and nothing of theirs may pass for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while True:
        try:
            task: Task = _TaskReader(sys.stdin.buffer).load()
        except EOFError:
            return
        signal.alarm(task.seconds + 5)  # For when the node is no longer there to end it.
        result = bytearray()
        answers.writelines([msgspec.json.encode(_answer(task, result)), b"\n", result])
        answers.flush()
        signal.alarm(0)
