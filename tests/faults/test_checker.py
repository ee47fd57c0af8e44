"""Each rule, on a history that breaks it and on its nearest neighbour that does not."""

import random

import pytest

from tests.faults.checker import check, report
from tests.faults.history import NEVER, History
from tests.faults.needs import MEMBER, PERMISSIONS
from tests.faults.stories import Story

FINE = set()


@pytest.fixture
def story():
    return Story()


def cases(name, *rows):
    return pytest.mark.parametrize((name, "broken"), rows)


@cases("start", (3.9, FINE), (4.1, {"Fresh"}))
@pytest.mark.parametrize("is_seen", [False, True])
def test_a_read_must_show_a_write_that_was_acked_before_it_began(story, start, is_seen, broken):
    story.seek(1, (1, 2))
    story.seek(2, (3, 4))
    story.read((start, 5), 7, 1)
    if is_seen:
        story.read((6, 7), 8, 2)
    assert story.broken() == broken


@cases("start", (2.9, FINE), (3.1, {"Fresh"}))
def test_an_unknown_write_binds_readers_only_once_someone_has_seen_it(story, start, broken):
    story.seek(1, (1, NEVER))
    story.read((2, 3), 2, 1, "bob")
    story.read((start, 4), 1, 0)
    assert story.broken() == broken


def test_racing_writes_may_land_in_either_order(story):
    story.seek(1, (1, 4))
    story.seek(2, (2, 3), "ann")
    story.read((5, 6), 3, 1)
    assert story.broken() == FINE


@cases("codes", (["forbidden"], {"Fresh"}), (["unavailable", "forbidden"], FINE))
def test_a_refused_write_may_show_only_if_another_attempt_was_left_open(codes, broken):
    story = Story()
    story.command("member.role", (0, 1), subject="ann", withheld=("playback.control",))
    for number, code in enumerate(codes):
        story.seek(1, (2 + number, 2.5 + number), "ann", request="same", code=code)
    story.command("member.role", (5, 6), subject="ann", withheld=())
    story.read((7, 8), 2, 1)
    assert story.broken() == broken


def test_a_version_has_one_value(story):
    story.seek(1, (1, 9))
    story.seek(2, (1, 9))
    story.read((2, 3), 2, 1)
    story.read((2, 3), 2, 2)
    assert story.broken() == {"Fresh"}


@cases("span", ((1.9, 3), FINE), ((2.1, 3), {"Fresh"}), ((3, 5.9), {"Fresh"}), ((3, 6.1), FINE))
def test_the_kicked_cannot_read_until_they_are_approved(story, span, broken):
    story.kick((1, 2))
    story.join("ann", (4, 5), "waiting")
    story.command("member.approve", (6, 7), subject="ann")
    story.read(span, 1, 0, "ann")
    assert story.broken() == broken


@cases("start", (3.9, FINE), (4.1, {"Fresh"}))
def test_a_stale_refusal_counts_too(story, start, broken):
    story.kick((1, 2))
    story.command("member.approve", (3, 4), subject="ann")
    story.read((start, 5), user="ann", code="forbidden")
    assert story.broken() == broken


def test_a_kick_with_no_answer_may_land_at_any_later_time(story):
    story.kick((1, NEVER))
    story.command("member.approve", (2, 3), subject="ann")
    story.read((4, 5), 1, 0, "ann")
    story.read((6, 7), user="ann", code="forbidden")
    assert story.broken() == FINE


@cases("lacks", ({"chat.send"}, FINE), ({"chat.send", "voice.talk"}, {"Fresh"}), (set(), {"Fresh"}))
def test_me_shows_what_every_gate_allows(story, lacks, broken):
    story.command("settings.update", (1, 2), value=1, withheld=("chat.send",))
    story.read((3, 4), 5, MEMBER - lacks, "ann", "me")
    story.read((3, 4), 5, PERMISSIONS, "host", "me")
    assert story.broken() == broken


@cases("read_at", (0.9, FINE), (2.1, {"Fresh"}))
def test_a_pushed_me_cannot_be_both_newer_than_a_mute_and_without_it(story, read_at, broken):
    story.observe(0, resource="me")
    story.command("member.mute", (1, 2), subject="ann", withheld=("chat.send",))
    story.read((read_at, 3), 5, MEMBER - {"chat.send", "voice.talk"}, "ann", "me")
    story.push("state", 4, 6, MEMBER, resource="me")
    assert story.broken() == broken


REVOCATIONS = {
    "member.kick": {"subject": "ann"},
    "member.ban": {"subject": "ann"},
    "member.leave": {"user": "ann"},
    "sign_out": {"user": "ann"},
    "password": {"user": "ann elsewhere", "subject": "ann"},
    "bot.revoke": {"subject": "ann"},
    "member.role": {"subject": "bob", "withheld": (), "bots": ("ann",)},
    "member.permissions": {"subject": "ann", "withheld": ("chat.read",)},
    "settings.update": {"value": 9, "withheld": ("chat.read",)},
}


@cases("sent", (1.9, FINE), (2.1, {"Sealed"}))
@pytest.mark.parametrize("kind", REVOCATIONS)
def test_only_what_may_have_committed_before_a_revocation_may_arrive_after_it(story, kind, sent, broken):
    story.observe(0)
    story.command(kind, (1, 2), **REVOCATIONS[kind])
    story.say(1, (sent, 3))
    story.hear(10, 1, 0, 1)
    assert story.broken() == broken


@cases("arrives", (4.9, {"Sealed"}), (5.1, FINE))
def test_what_was_missed_may_be_replayed_once_the_right_is_being_given_back(story, arrives, broken):
    story.observe(0)
    story.command("member.permissions", (1, 2), subject="ann", withheld=("chat.read",))
    story.say(1, (3, 4))
    story.command("member.permissions", (5, 6), subject="ann", withheld=())
    story.hear(arrives, 1, 0, 1)
    assert story.broken() == broken


def test_a_read_that_began_in_time_may_not_show_what_came_after_the_kick(story):
    story.kick((1, 2))
    story.seek(1, (3, 4))
    story.read((0, 5), 2, 1, "ann")
    assert story.broken() == {"Sealed"}


@cases("first_try", (1.9, FINE), (2.1, {"Sealed"}))
def test_the_kicked_may_get_a_receipt_but_not_be_obeyed(story, first_try, broken):
    story.kick((1, 2))
    story.say(1, (first_try, 3), "ann", request="same", code="unavailable")
    story.say(1, (4, 5), "ann", request="same")
    assert story.broken() == broken


def test_a_command_with_no_answer_is_known_by_its_effect(story):
    story.kick((1, 2))
    story.seek(1, (3, NEVER), "ann")
    story.read((4, 5), 2, 1)
    assert story.broken() == {"Sealed"}


@cases("start", (3.9, FINE), (4.1, {"Fresh"}))
def test_a_sign_out_is_confirmed_by_the_refusal_of_its_repeat(story, start, broken):
    story.command("sign_out", (1, 2), "ann", request="same", code="unavailable")
    story.command("sign_out", (3, 4), "ann", request="same", code="unauthenticated")
    story.read((start, 5), 1, 0, "ann")
    assert story.broken() == broken


@cases("repeat", ({"result": "a"}, FINE), ({"result": "b"}, {"Once"}), ({"code": "conflict"}, {"Once"}))
def test_a_repeat_gets_the_first_result(story, repeat, broken):
    story.say(1, (1, 2), request="same", result="a")
    story.say(1, (3, 4), request="same", **repeat)
    assert story.broken() == broken


@cases("version", (2, FINE), (3, {"Once"}))
def test_a_write_takes_one_version(story, version, broken):
    story.seek(1, (1, 2), request="same", code="unavailable")
    story.read((2, 3), 2, 1)
    story.seek(1, (4, 5), request="same")
    story.read((6, 7), version, 1)
    assert story.broken() == broken


@cases("kept", ([1], FINE), ([1, 2], FINE), ([2], {"Once"}))
def test_an_acked_message_is_kept_and_an_unknown_one_may_be(story, kept, broken):
    story.say(1, (1, 2))
    story.say(2, (1, NEVER))
    story.add("transcript", "host", (3, 4), value=kept)
    assert story.broken() == broken


@cases("event", ((7, 5), FINE), ((9, 7), {"Ordered"}), ((5, 3), {"Ordered"}), ((3, 0), {"Ordered"}))
@pytest.mark.parametrize("socket", [1, 2])
def test_events_chain_on_one_socket_and_across_a_reconnect(story, event, socket, broken):
    story.observe(0)
    story.hear(1, 5, 3)
    if socket == 2:
        story.observe(2, 5, socket=2)
    story.hear(3, *event, socket=socket)
    assert story.broken() == broken


def test_a_gap_is_allowed_after_a_reset(story):
    story.observe(0, 5)
    story.push("reset", 1)
    story.hear(2, 90, 88)
    assert story.broken() == FINE


def test_a_gap_cannot_hide_behind_a_false_prev(story):
    story.observe(0, 1)
    story.observe(0, 1, user="bob", socket=2)
    story.hear(1, 2, 1)
    story.hear(1, 3, 1, user="bob", socket=2)
    assert story.broken() == {"Ordered"}


@cases("mark", (None, FINE), (1, {"Ordered"}))
def test_recent_history_may_skip_a_note_but_not_a_message(story, mark, broken):
    story.say(1, (0, NEVER))
    story.observe(0, 1)
    story.hear(1, 2, 1, mark)
    story.hear(2, 3, 2)
    story.observe(3, user="bob", socket=2)
    story.hear(4, 3, 1, user="bob", socket=2, in_recap=True)
    assert story.broken() == broken


@cases("sent", (1.9, FINE), (2.1, {"Ordered"}))
def test_events_are_in_commit_order(story, sent, broken):
    story.observe(0)
    story.say(1, (1, 2))
    story.say(2, (sent, 3))
    story.hear(4, 1, 0, 2)
    story.hear(5, 2, 1, 1)
    assert story.broken() == broken


def test_nothing_follows_the_end_of_an_observation(story):
    story.observe(0)
    story.push("ended", 1)
    story.hear(2, 1, 0)
    assert story.broken() == {"Ordered"}


def one_seat(leaves, uses=9):
    story = Story((), seats=2, invite_uses=uses)
    story.join("ann", (1, 2))
    story.command("member.leave", leaves, "ann")
    return story


@cases("leaves", ((3.9, 9), FINE), ((4.1, 9), {"Seats"}))
def test_a_seat_is_not_sold_twice(leaves, broken):
    story = one_seat(leaves)
    story.join("bob", (3, 4))
    assert story.broken() == broken


@cases("uses", (2, FINE), (1, {"Seats"}))
def test_an_invite_is_not_overused(uses, broken):
    story = one_seat((3, 4), uses)
    story.join("ann", (5, 6))
    story.command("member.leave", (7, 8), "ann")
    assert story.broken() == FINE
    story.join("bob", (9, 10))
    assert story.broken() == broken


@pytest.mark.parametrize(("left", "uses", "broken"), [(5.1, 9, FINE), (4.9, 9, {"Seats"}), (4.9, 1, FINE)])
def test_full_must_be_true(left, uses, broken):
    story = one_seat((3, left), uses)
    story.join("bob", (5, 6), code="full")
    assert story.broken() == broken


@cases("hears", (True, FINE), (False, {"Convergence"}))
def test_an_open_socket_catches_up(story, hears, broken):
    story.observe(0)
    story.say(1, (1, 2))
    if hears:
        story.hear(3, 1, 0, 1)
    story.room.settled_at = 9
    assert story.broken() == broken


@cases("is_closed", (True, FINE), (False, {"Convergence"}))
def test_a_revoked_socket_is_closed_in_the_end(story, is_closed, broken):
    story.observe(0)
    story.observe(0, user="bob", socket=2)
    story.kick((1, 2))
    if is_closed:
        story.push("closed", 3, resource=None)
    story.room.settled_at = 9
    assert story.broken() == broken


def test_leftovers_errors_and_wrong_clocks_are_reported(story):
    story.history.leftovers = ["A hold is left."]
    story.add("time", "ann", (1, 2), value=3600)
    story.read((1, 2), code="internal")
    assert [str(v.promise) for v in check(story.history)] == ["Sanity", "Sanity", "Convergence"]


def test_a_report_from_a_saved_history_names_the_promise_and_only_the_operations_that_show_it(
    story, tmp_path
):
    story.observe(0)
    story.kick((1, 2))
    story.say(1, (3, 4))
    story.hear(5, 1, 0, 1)
    for number in range(50):
        story.read((number, NEVER))
    story.history.save(tmp_path / "history")
    history = History.load(tmp_path / "history")
    title, _, *lines = report(check(history), history).splitlines()
    assert title.startswith("Sealed is broken")
    assert [line.split(": ")[1].split()[0] for line in lines] == ["member.kick", "chat.send", "socket"]


@pytest.mark.parametrize("seed", range(20))
def test_no_history_of_a_correct_server_is_faulted(story, seed):
    """One step a second on a perfect server, seen through wide and random delays, with some answers lost."""
    draw, version, mark, is_member = random.Random(seed), 1, 0, True
    for step in range(1, 300):
        start, end = step - draw.expovariate(1), step + draw.expovariate(1)
        span = (start, NEVER if draw.random() < 0.01 else end)
        user, action = draw.choice(["host", "ann"]), draw.random()
        code = None if is_member or user == "host" else "forbidden"
        if action < 0.1:
            is_member = not is_member
            story.command("member.approve" if is_member else "member.kick", span, subject="ann")
        elif action < 0.5:
            story.seek(step, span, user, code=code)
            version, mark = (version, mark) if code else (version + 1, step)
        else:
            story.read((start, end), *(() if code else (version, mark)), user=user, code=code)
    assert story.broken() == FINE
