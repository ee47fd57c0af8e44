"""The rules for content without marks, signals, moderators, deletions and polls, as in `test_checker.py`."""

import pytest

from tests.faults.checker import convergence
from tests.faults.history import NEVER
from tests.faults.needs import EVERYTHING, MEMBER, MODERATOR
from tests.faults.stories import Story
from tests.faults.test_checker import FINE, cases

SEAT = "5eaf" * 5


@pytest.fixture
def story():
    return Story()


@cases("read_at", (1.9, FINE), (2.1, {"Sealed"}))
def test_a_state_is_newer_than_any_read_that_gave_a_lower_version(story, read_at, broken):
    story.observe(0, resource="members")
    story.kick((1, 2))
    story.read((read_at, 3), 7, resource="members")
    story.push("state", 4, 8, resource="members")
    assert story.broken() == broken


@cases("sent", (1.9, FINE), (2.1, {"Sealed"}))
@pytest.mark.parametrize("name", ["m7", SEAT])
def test_an_eventual_state_is_newer_than_the_marks_and_ids_in_it(story, name, sent, broken):
    story.observe(0, resource="schedule")
    story.kick((1, 2))
    story.command(
        "playlist.add_many", (sent, 3), content=story.keep({"title": "m7"}), result={"media": [SEAT]}
    )
    story.push("state", 4, 8, resource="schedule", content=story.keep({"start": name}))
    assert story.broken() == broken


@cases("code", ("unavailable", FINE), ("conflict", {"Fresh"}))
def test_a_refused_commands_mark_shows_nowhere(story, code, broken):
    story.command("chat.filter", (1, 2), content=story.keep({"words": ["m7"]}), code=code)
    story.read((3, 4), 2, resource="chat_filter", content=story.keep({"words": ["m7"]}))
    assert story.broken() == broken


@cases("resource", ("presence", FINE), ("playlist", {"Fresh"}))
def test_a_patched_state_equals_the_whole_one_of_its_version(story, resource, broken):
    story.observe(0, resource=resource)
    story.read((1, 2), 3, resource=resource, content=story.keep([1, 2]))
    story.push("state", 3, 3, resource=resource, content=story.keep([2, 1]), was_patch=True)
    assert story.broken() == broken


def test_a_patch_must_fit(story):
    story.observe(0, 1, resource="playlist")
    story.push("misfit", 1, 3, resource="playlist")
    assert story.broken() == {"Ordered"}


@pytest.mark.parametrize(
    ("resource", "start", "shown", "broken"),
    [
        ("playlist", 1.1, ["m7"], FINE),
        ("playlist", 1.1, [], {"Fresh"}),
        ("playlist", 1.1, ["m7", "m7"], {"Fresh"}),
        ("poll", 6.9, {"poll": None}, FINE),
        ("poll", 7.1, {"poll": None}, {"Fresh"}),
    ],
)
def test_a_read_shows_what_is_expected_at_once_or_within_its_bound(story, resource, start, shown, broken):
    story.read((start, 9), resource=resource, content=story.keep(shown), expected=("m7", 1, 1))
    assert story.broken() == broken


@cases("held", ("same", FINE), ("other", {"Convergence"}))
def test_an_observer_of_an_eventual_state_ends_with_what_a_read_gives(story, held, broken):
    contents = {"same": story.keep("same"), "other": story.keep("other")}
    story.observe(0, resource="presence")
    story.push("state", 1, 5, resource="presence", content=contents[held])
    story.read((2, 3), resource="presence", content=contents["same"])
    story.room.settled_at = 9
    assert story.broken() == broken


@pytest.mark.parametrize(
    ("sent", "details", "broken"),
    [
        (1.9, {}, FINE),
        (2.1, {}, {"Sealed"}),
        (1.9, {"subject": "bob"}, {"Sealed"}),
        (1.9, {"code": "conflict"}, {"Sealed"}),
    ],
)
def test_a_signal_reaches_only_its_addressee_and_only_with_the_right(story, sent, details, broken):
    story.observe(0, resource="voice_setup")
    story.command("member.mute", (1, 2), subject="ann", withheld=("chat.send",))
    story.command("voice.signal", (sent, 3), value="m7", **({"subject": "ann"} | details))
    story.push("signal", 4, None, "m7", resource="voice_setup")
    assert story.broken() == broken


@cases("sent", (1.9, FINE), (2.1, {"Sealed"}))
@pytest.mark.parametrize("kind", ["chat.react", "player.report", "playlist.rename", "voice.join"])
def test_no_kind_of_request_is_obeyed_after_a_kick(story, kind, sent, broken):
    story.kick((1, 2))
    story.command(kind, (sent, 3), "ann")
    assert story.broken() == broken


def demoted(at):
    story = Story()
    story.command("member.role", (0, 0.5), subject="ann", withheld=EVERYTHING - MODERATOR)
    story.command("member.role", at, subject="ann", withheld=EVERYTHING - MEMBER)
    return story


@cases("read_at", (2.9, FINE), (3.1, {"Sealed"}))
def test_a_kick_that_waited_behind_its_senders_demotion_must_not_commit(read_at, broken):
    story = demoted((2, 3))
    story.command("member.kick", (1, 6), "ann", subject="bob")
    story.read((read_at, 4), user="bob")
    assert story.broken() == broken


@cases("read_at", (2.9, FINE), (3.1, {"Sealed"}))
def test_nor_must_a_seek_that_waited_behind_a_kick(story, read_at, broken):
    story.seek(1, (1, 6), "ann")
    story.kick((2, 3))
    story.read((read_at, 4), 1, 0)
    story.read((7, 8), 2, 1)
    assert story.broken() == broken


@cases("reason", ("role.target_not_below", FINE), ("permission.missing", {"Fresh"}))
def test_a_moderator_is_refused_only_for_other_reasons(reason, broken):
    story = demoted((8, 9))
    story.command("member.kick", (1, 2), "ann", subject="bob", code="forbidden", reason=reason)
    assert story.broken() == broken


@cases("kind", ("invite.create", FINE), ("invite.revoke", {"Once"}))
def test_only_a_secret_is_kept_from_the_repeat_of_someone_demoted(kind, broken):
    story = demoted((3, 4))
    story.command(kind, (1, 2), "ann", request="same")
    story.command(kind, (5, 6), "ann", request="same", code="forbidden")
    assert story.broken() == broken


@cases("kind", ("sign_up", FINE), ("invite.revoke", {"Once"}))
def test_only_a_request_without_a_receipt_may_conflict_with_its_repeat(story, kind, broken):
    story.command(kind, (1, 2), request="same")
    story.command(kind, (3, 4), request="same", code="conflict")
    assert story.broken() == broken


@cases("held", (5, FINE), (4, {"Convergence"}))
def test_the_traffic_waits_for_a_socket_to_have_the_rights_that_its_owner_once_read(story, held, broken):
    story.observe(0, held, resource="me")
    story.read((1, 2), 5, user="ann", resource="me")
    story.room.settled_at = 9
    assert story.broken() == broken
    assert convergence.is_met(story.room, reads_since=8) == (not broken)


@cases("deleter", ("ann", FINE), ("host", {"Sealed"}))
def test_ownership_moves_with_a_transfer(story, deleter, broken):
    story.command("room.transfer", (1, 2), subject="ann")
    story.command("room.delete", (3, 4), deleter)
    assert story.broken() == broken


@pytest.mark.parametrize(
    ("deletion", "shown", "broken"),
    [
        (None, [1], FINE),
        (None, [], {"Fresh"}),
        (None, [1, 1], {"Once"}),
        (None, [1, 2], {"Fresh"}),
        ((3, 4), [], FINE),
        ((3, 4), [1], {"Fresh"}),
        ((3, NEVER), [1], FINE),
        ((3, NEVER), [], FINE),
        ((7, 8), [], {"Fresh"}),
    ],
)
@pytest.mark.parametrize("is_purge", [False, True])
def test_a_page_of_the_chat_has_what_was_sent_and_not_deleted(story, deletion, is_purge, shown, broken):
    story.say(1, (1, 2), "ann")
    if deletion and is_purge:
        story.kick(deletion, value="purge")
    elif deletion:
        story.command("chat.delete", deletion, value=1)
    story.add("page", "host", (5, 6), subject="chat", version=9, value=shown)
    assert story.broken() == broken


@cases("missing", (1, FINE), (50, {"Fresh"}))
def test_a_full_page_leaves_out_only_older_messages(story, missing, broken):
    for mark in range(1, 102):
        story.say(mark, (mark, mark + 0.5))
    shown = [mark for mark in range(1, 102) if mark != missing]
    story.add("page", "host", (200, 201), subject="chat", version=200, value=shown)
    assert story.broken() == broken


@pytest.mark.parametrize(
    ("count", "is_kicked", "broken"),
    [(1, False, FINE), (0, False, {"Once"}), (0, True, FINE), (2, False, {"Once"})],
)
def test_a_closed_poll_counts_each_remaining_voter_once(story, count, is_kicked, broken):
    for start in (1, 3):
        story.command("poll.vote", (start, start + 1), "ann", subject="p", value=0)
    if is_kicked:
        story.kick((5, 6))
    story.read(
        (7, 8), resource="poll", content=story.keep({"poll": {"id": "p", "open": False, "votes": [count]}})
    )
    assert story.broken() == broken
