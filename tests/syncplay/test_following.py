"""Which of Syncplay's commands are obeyed, and when a player is moved."""

import itertools

import pytest
from msgspec.structs import replace

from realtime.client.protocol import Playback
from realtime.transports.syncplay.following import PlayerFollower, Stage
from tests.support.mutation import both_ways, swap

LENGTH = 600


def playback(position, at, *, playing=True, cue=1, rate=1.0):
    return Playback(
        media="film", playing=playing, position=position, rate=rate, at=round(at * 1000), item=None, cue=cue,
        wait=None, ended=False, repeat="off", max_wait=10, hold=None, anyway=False, played_at=0,
    )  # fmt: skip


def in_step(position=100, *, playing=True):
    """It opened its file at the time 0, when the room was at `position`."""
    follower = PlayerFollower(playback(position, 0, playing=playing))
    follower.file_opened(LENGTH, 0)
    for now in (1.5, 2):
        where, paused, _ = follower.playstate(now)
        follower.saw(where, paused, now)
    assert (follower.stage, follower.arrived) == (Stage.FOLLOWING, True)
    return follower


def test_nothing_is_obeyed_until_the_player_has_been_seen_in_step():
    follower = PlayerFollower(playback(100, 0))
    assert follower.command(50, True, False, 0) is None
    follower.file_opened(LENGTH, 0)
    assert follower.command(50, False, True, 1.1) is None
    assert follower.playstate(1.2) == (101.2, False, False)
    assert follower.playstate(1.5) == (101.5, False, True)
    follower.saw(101.5, False, 1.51)  # Only what it was told.
    follower.saw(101.5, True, 1.9)
    assert follower.command(101.5, True, False, 2) is None
    follower.saw(102.3, False, 2.3)
    assert follower.command(102.5, True, False, 2.5).action == "pause"


MADE_UP = {
    "the rewind after opening a file": (PlayerFollower._is_made_up, 100, [(0.0, False, True, 3)]),
    "the old position after a forced seek": (PlayerFollower._is_made_up, 100, [(1.5, False, True, 2.5)]),
    "the pause at the end": (PlayerFollower._is_end_of_file, 580, [(599.9, True, False, 19.9)]),
    "a song that starts over": (
        PlayerFollower._is_made_up,
        580,
        [(599.9, True, False, 19.9), (0.1, False, True, 20)],
    ),
    "going on to the next item": (PlayerFollower._is_end_of_file, 580, [(0, True, True, 19.9)]),
    "a stream that broke off": (PlayerFollower._is_end_of_file, 100, [(0, True, True, 50)]),
}


@both_ways
@pytest.mark.parametrize("case", MADE_UP)
def test_a_command_that_syncplay_made_up_is_not_obeyed(case, broken, monkeypatch):
    rule, position, commands = MADE_UP[case]
    if broken:
        swap(monkeypatch, rule, lambda *_: False)
    follower = in_step(position)
    assert any(follower.command(*command) for command in commands) == broken


@both_ways
def test_a_link_seems_stuck_at_its_start_for_a_while_and_is_left_alone(broken, monkeypatch):
    if broken:
        swap(monkeypatch, PlayerFollower._is_blind, lambda *_: False)
    follower = in_step()
    follower.link_opening(0)
    assert bool(follower.command(0.1, False, True, 8)) == broken
    if not broken:
        assert follower.command(120, False, True, 11.2) is None
        assert follower.playstate(11.2) == (111.2, False, True)
        assert follower.command(300, False, True, 15).action == "seek"


def test_a_link_that_was_opened_before_a_reconnection_may_seem_stuck_too():
    follower = PlayerFollower(playback(2, 0))
    follower.file_opened(LENGTH, 0)
    for now in (1.5, 2.5, 3.5, 4.5, 5.5, 6.5):
        follower.playstate(now)
        follower.saw(0.05, False, now)
    assert follower.stage is Stage.FOLLOWING
    assert follower.command(0, False, True, 7) is None
    assert follower.command(6, False, True, 9) is None


def test_it_does_not_press_play_for_the_room_after_an_items_end():
    follower = in_step(580)
    follower.command(0, True, True, 19.9)
    follower.room_changed(playback(0, 20, playing=False, cue=2), 20)
    follower.saw(*follower.playstate(20)[:2], 20)
    assert follower.command(0, False, False, 24) is None
    assert follower.command(0, False, False, 30).action == "play"


def test_a_viewers_own_seeks_are_left_as_they_made_them():
    follower = in_step()
    first, second = follower.command(200, False, True, 10), follower.command(205, False, True, 10.1)
    assert (first.position, second.position) == (200, 205)
    assert not follower.room_changed(playback(200, 10.2, playing=False, cue=2), 10.2)
    assert follower.playstate(10.2) == (pytest.approx(205.1), False, False)
    assert follower.room_changed(playback(205, 10.3, playing=False, cue=3), 10.3)
    assert follower.playstate(10.3) == (205, True, False)


@pytest.mark.parametrize("answer", ["refused", "none"])
def test_a_command_that_does_not_take_effect_is_undone(answer):
    follower = in_step()
    pending = follower.command(200, False, True, 10)
    if answer == "refused":
        follower.refused(pending)
    now = 10.1 if answer == "refused" else 13
    assert follower.playstate(now) == (100 + now, False, True)


def test_a_seek_to_the_start_of_a_paused_or_playing_room_is_obeyed():
    assert in_step(playing=False).command(0, True, True, 10).position == 0
    assert in_step().command(0, False, True, 10).position == 0


def watch(follower, seconds, *, seek_takes=0.0, speed=1.0, behind=0.0):
    """Returns the times of the forced seeks, and how far off the player was each second."""
    position, seeks, offsets = 109 - behind, [], []
    for now in range(10, seconds):
        position += speed
        target, _, must_seek = follower.playstate(now)
        if must_seek:
            position = target - seek_takes
            seeks.append(now)
        follower.saw(position, False, now)
        offsets.append(position - (100 + now))
    return seeks, offsets


@pytest.mark.parametrize(
    ("behind", "seek_takes", "most_seeks"), [(0.3, 0, 0), (0.6, 0, 1), (-1, 0, 1), (3, 1.2, 2)]
)
def test_a_player_is_brought_within_half_a_second_by_few_seeks(behind, seek_takes, most_seeks):
    seeks, offsets = watch(in_step(), 120, behind=behind, seek_takes=seek_takes)
    assert len(seeks) <= most_seeks
    assert max(map(abs, offsets[15:])) < 0.5


def test_a_player_that_cannot_keep_up_is_moved_ever_more_rarely():
    seeks, _ = watch(in_step(), 300, speed=0.5)
    gaps = [later - earlier for earlier, later in itertools.pairwise(seeks)]
    assert gaps == sorted(gaps)
    assert 32 <= gaps[-1] < 36


def test_a_stalled_player_is_not_moved_until_it_plays_again():
    follower = in_step()
    assert watch(follower, 20, speed=0)[0] == []
    assert follower.stalled
    for now in (20, 21):
        follower.saw(90 + now, False, now)
    assert not follower.stalled
    assert follower.playstate(21) == (121, False, True)


def test_a_player_waits_for_a_start_that_lies_ahead_and_rests_at_its_files_end():
    follower = in_step(playing=False)
    follower.room_changed(replace(follower.playback, playing=True, at=10_250), 10)
    assert (follower.playstate(10), follower.next_check(10)) == ((100, True, False), 0.25)
    assert follower.playstate(10.25) == (100, False, False)
    assert follower.playstate(600) == (LENGTH - 0.1, True, False)
