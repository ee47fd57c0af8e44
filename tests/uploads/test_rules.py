"""The order of parts, and the sizes."""

import pytest

from realtime.errors import Refusal
from realtime.features.uploads.rules import Space, Upload, next_parts, part_size_for, require_space
from realtime.files import GIB, MIB


def hundred_parts(*wanted):
    return Upload("u", "r", "p", "f", "Film.mkv", "x", 99 * MIB + 1, MIB, wanted=list(wanted))


def test_the_ends_come_first_then_what_is_waited_for_then_the_rest_from_the_rooms_position():
    assert next_parts(hundred_parts(), set(), 0) == [0, 99, 98, 1, 2, 3, 4, 5]
    assert next_parts(hundred_parts(10), {0, 98}, 0.5) == [99, 10, 50, 51, 52, 53, 54, 55]


def test_it_goes_on_from_where_players_really_are_and_not_from_where_they_once_were():
    assert next_parts(hundred_parts(42, 80), {0, 42, 80, 98, 99}, 0.5)[:3] == [43, 44, 45]
    assert next_parts(hundred_parts(99), {0, 98, 99}, 0.95)[:4] == [95, 96, 97, 1]


@pytest.mark.parametrize("watched", [0, 0.3, 1, 7])
@pytest.mark.parametrize("size", [1, MIB, MIB + 1, 20 * MIB - 1])
def test_every_part_is_asked_for_once(size, watched):
    upload, sent = Upload("u", "r", "p", "f", "Film.mkv", "x", size, MIB), []
    while parts := next_parts(upload, set(sent), watched):
        sent.append(parts[0])
    assert sorted(sent) == list(upload.parts)
    assert sum(map(upload.size_of, sent)) == size


def test_larger_files_have_larger_parts():
    assert [part_size_for(size) // MIB for size in (1, GIB, 3 * GIB, 2**50)] == [1, 2, 4, 4]


def test_a_refusal_names_the_tightest_limit():
    require_space(2 * GIB, Space(2 * GIB, 2 * GIB, 3 * GIB))
    with pytest.raises(Refusal, match=r"takes 4\.00 GiB, and the server's disk can spare 512\.0 MiB"):
        require_space(4 * GIB, Space(3 * GIB, 2 * GIB, GIB + 512 * MIB))
