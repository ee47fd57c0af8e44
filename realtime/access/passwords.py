"""Password hashing with argon2, off the event loop and with a bounded queue."""

import asyncio
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import BoundedSemaphore
from typing import Annotated, TypeVar

import msgspec
from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from consistency import Overloaded

T = TypeVar("T")
Password = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]

# 19 MiB and two passes cost some tens of milliseconds, so a whole class can sign in on a small machine.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
_threads = ThreadPoolExecutor(2, "argon2")
_lock_holders_thread = ThreadPoolExecutor(1, "argon2-locked")
_queue_slots = BoundedSemaphore(400)


async def _run(work: Callable[..., T], *arguments: str) -> T:
    if not _queue_slots.acquire(blocking=False):
        raise Overloaded("too many passwords are waiting to be checked")
    try:
        return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)
    finally:
        _queue_slots.release()


def _normal(password: str) -> str:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password)


async def hash_password(password: str) -> str:
    return await _run(_hasher.hash, _normal(password))


async def hash_password_under_lock(password: str) -> str:
    """For a caller who holds a room's lock, which must not wait behind a crowd that is signing in."""
    return await asyncio.get_running_loop().run_in_executor(
        _lock_holders_thread, _hasher.hash, _normal(password)
    )


async def password_matches(password_hash: str | None, password: str) -> bool:
    if password_hash is None:
        await hash_password(password)  # So that an unknown username takes as long as a wrong password.
        return False
    try:
        return await _run(_hasher.verify, password_hash, _normal(password))
    except VerifyMismatchError:
        return False
