"""The disk that the harness fills."""

import errno
import os

import pytest

from tests.faults.disk import Disk


async def test_a_disk_is_full_only_meanwhile_and_leaves_nothing():
    with Disk() as disk:
        file = disk.path / "file"
        if disk.problem:
            with pytest.raises(AssertionError):  # It is the machine's own disk.
                await disk.full().__aenter__()
        else:
            async with disk.full():
                with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
                    file.write_text("no room")
        file.write_text("room")
    assert not disk.path.exists()
