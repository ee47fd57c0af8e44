"""Joins the frames of a batch, so that each socket is written to once: ten cost no more than one."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import TypeVar

R = TypeVar("R", bound=Hashable)
Parcel = tuple[Collection[R], bytes]
"""Recipients, and what each of them is to get."""

# Joining copies bytes, once for each mix of resources that someone observes.
_MOST_BYTES = 16 * 2**10
_MOST_MIXES = 16


def joined(parcels: Iterable[Parcel[R]]) -> Iterator[Parcel[R]]:
    """Fewer parcels, which give every recipient the same bytes in the same order."""
    mixes: list[Parcel[R]] = []
    size = 0
    for recipients, data in parcels:
        size += len(data)
        if size > _MOST_BYTES or len(mixes) > _MOST_MIXES:
            yield from mixes
            mixes, size = [], len(data)
        mixes = _with(mixes, set(recipients), data) if mixes else [(recipients, data)]
    yield from mixes


def _with(mixes: list[Parcel[R]], recipients: set[R], data: bytes) -> list[Parcel[R]]:
    split: list[Parcel[R]] = []
    for others, theirs in mixes:
        both = recipients.intersection(others)
        recipients -= both
        if both:
            split.append((both, theirs + data))
        if len(both) < len(others):
            split.append((set(others) - both, theirs))
    return [*split, (recipients, data)] if recipients else split
