import sys
from contextlib import asynccontextmanager

import pytest

from consistency.redis_link import Script
from tests.support.mutation import without

QUERY = "SELECT 1 WHERE guarded"


class Door:
    @asynccontextmanager
    async def opened(self, key):
        if key != "right":
            raise PermissionError
        yield "hall"

    @property
    def locked(self):
        return True


async def test_a_method_changes_twice_and_comes_back():
    opened = Door().opened
    with pytest.MonkeyPatch.context() as monkeypatch:
        without(monkeypatch, Door.opened, 'key != "right"', "False")
        without(monkeypatch, Door.opened, '"hall"', '"cellar"')
        async with opened("wrong") as room:
            assert room == "cellar"
    with pytest.raises(PermissionError):
        await opened("wrong").__aenter__()


def test_properties_queries_and_scripts_change(monkeypatch):
    script = Script("probe")
    sha = script.sha
    without(monkeypatch, Door.locked, "True", "False")
    without(monkeypatch, (sys.modules[__name__], "QUERY"), " WHERE guarded", "")
    without(monkeypatch, script, "return replid", "return 7")
    assert (Door().locked, QUERY) == (False, "SELECT 1")
    assert script.source.endswith("return 7\n")
    assert script.sha != sha


@pytest.mark.parametrize("text", ["return True", "key"], ids=["elsewhere_in_the_file", "twice"])
def test_text_that_does_not_stand_once_fails_the_test(monkeypatch, text):
    with pytest.raises(pytest.fail.Exception, match="not once"):
        without(monkeypatch, Door.opened, text, "")
