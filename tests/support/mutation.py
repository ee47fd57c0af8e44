"""Takes one rule out of the product for one test, so that the product needs no unsafe switch.

    @both_ways
    async def test_a_kicked_member_gets_nothing(broken, monkeypatch):
        if broken:
            without(monkeypatch, Pump.send, "await self._revalidate()", "pass")
        ...
        assert leaked == broken

Only this process is affected, and only calls that begin afterwards: a loop that is already running keeps its
old code.
"""

import hashlib
import inspect
from pathlib import Path
from types import CodeType
from weakref import WeakKeyDictionary

import pytest

from consistency.redis_link import Script

both_ways = pytest.mark.parametrize("broken", [False, True], ids=["as_shipped", "rule_taken_out"])

_edited_sources = WeakKeyDictionary()  # By code object, so that a function can be changed twice.


def without(monkeypatch, target, text, replacement):
    """Replace `text`, which must stand exactly once in the target's source, until the test ends.

    The target is a function, method or property (decorated or not), a Lua `Script`, or a pair of a module and
    the name of a string in it, such as a query. Text of several lines is indented as in its file.
    """
    if isinstance(target, Script):
        source = _replace_once(target.source, text, replacement, "the script")
        monkeypatch.setattr(target, "source", source)
        monkeypatch.setattr(target, "sha", hashlib.sha1(source.encode()).hexdigest())
    elif isinstance(target, tuple):
        module, name = target
        monkeypatch.setattr(module, name, _replace_once(getattr(module, name), text, replacement, name))
    else:
        function = inspect.unwrap(target.fget if isinstance(target, property) else target)
        function = getattr(function, "__func__", function)
        # Swapping the code, and not the function, also reaches every reference that was taken earlier.
        monkeypatch.setattr(function, "__code__", _recompile(function.__code__, text, replacement))


def _replace_once(source, text, replacement, where):
    if source.count(text) != 1:
        pytest.fail(f"{text!r} stands {source.count(text)} times in {where}, not once:\n{source}")
    return source.replace(text, replacement)


def _recompile(code, text, replacement):
    """The whole file is compiled, so that the function keeps its class and its closure."""
    lines = (_edited_sources.get(code) or Path(code.co_filename).read_text()).splitlines(keepends=True)
    start = code.co_firstlineno - 1
    block = inspect.getblock(lines[start:])
    lines[start : start + len(block)] = [_replace_once("".join(block), text, replacement, code.co_qualname)]
    source = "".join(lines)
    edited = next(
        each
        for each in _nested(compile(source, code.co_filename, "exec", dont_inherit=True))
        if (each.co_qualname, each.co_firstlineno) == (code.co_qualname, code.co_firstlineno)
    )
    _edited_sources[edited] = source
    return edited


def _nested(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)
