"""The checker's rules for films, uploads and desktop players, each with a history that just escapes it."""

import pytest

from tests.faults.checker.films import MAX_IN_FLIGHT
from tests.faults.history import NEVER, RoomHistory
from tests.faults.media import MIB, ROOM_QUOTA, SERVER_QUOTA
from tests.faults.stories import Story

both = pytest.mark.parametrize("wrong", [False, True], ids=["allowed", "wrong"])


class MediaStory(Story):
    """Ann has the key `key`, and the room has the item `item`."""

    def __init__(self):
        super().__init__()
        self.command("player_key.create", (-0.9, -0.8), "ann", result={"id": "key"})

    def ask(self, kind, span, code=None, *, user="ann", subject=None, value=None, **notes):
        self.add(kind, user, span, code, subject=subject, value=value, result=notes)

    def end(self, how, span):
        """Takes the item, as seen through her key, away from Ann."""
        user = "ann" if how in ("sign_out", "member.leave", "revoke_key") else "host"
        subjects = {"member.kick": "ann", "member.ban": "ann", "revoke_key": "key", "playlist.remove": "item"}
        self.command(how, span, user, subject=subjects.get(how))

    def part(self, number, span, code=None, **notes):
        self.ask("part", span, code, subject="item", value=number, size=10, needs="playlist.add", **notes)

    def start(self, size, span, media=None, reason=None):
        code = "full" if reason else None
        self.command("upload.start", span, value=size, result={"media": [media]}, code=code, reason=reason)

    def move_to_another_room(self):
        self.room = self.history.rooms[f"room {len(self.history.rooms)}"] = RoomHistory("host")

    def connect(self):
        self.ask("hello", (0, 0.1), value=1, uses=["key"])
        self.ask("hello", (0, 0.1), user="host", value=2)

    def line(self, mark, at, resource="chat", user="ann"):
        self.push("line", at, None, mark, user=user, socket=1 if user == "ann" else 2, resource=resource)

    def breaks(self, promise, wrong):
        return self.broken() == ({promise} if wrong else set())


@pytest.fixture
def story():
    return MediaStory()


ENDINGS = ["member.kick", "member.ban", "member.leave", "sign_out", "revoke_key", "playlist.remove"]


@both
@pytest.mark.parametrize("how", [*ENDINGS, "room.delete"])
def test_a_film_is_not_served_after_a_removal(story, how, wrong):
    story.end(how, (1, 2))
    story.ask("fetch", (2.1 if wrong else 1.9, 3), uses=["item", "key"])
    assert story.breaks("Sealed", wrong)


@both
@pytest.mark.parametrize("how", ENDINGS)
def test_a_film_is_not_refused_before_a_removal(story, how, wrong):
    story.end(how, (1, 2))
    story.ask("fetch", (0, 0.9 if wrong else 1.1), "not_found", uses=["item", "key"])
    assert story.breaks("Fresh", wrong)


@both
def test_a_key_stays_dead_when_its_owner_returns(story, wrong):
    story.kick((1, 2))
    story.join("ann", (3, 4))
    story.ask("hello", (5, 6), value=1, uses=["key"] if wrong else [])
    assert story.breaks("Sealed", wrong)


@both
def test_a_request_that_waits_gets_nothing_that_was_uploaded_after_a_kick(story, wrong):
    story.ask("fetch", (0, 5), uses=["item"])
    story.kick((1, 2))
    story.ask("part", (2.1 if wrong else 1.9, 4), user="host", subject="item", value=0)
    assert story.breaks("Sealed", wrong)


@both
def test_a_download_stops(story, wrong):
    story.kick((1, 2))
    story.ask("download", (3, 4), value=MAX_IN_FLIGHT + wrong)
    assert story.breaks("Sealed", wrong)


@both
def test_a_range_is_the_files(story, wrong):
    story.ask("fetch", (1, 2), value="b" if wrong else "a", expected="a")
    assert story.breaks("Bytes", wrong)


@both
def test_a_segment_is_the_same_for_everyone(story, wrong):
    story.ask("fetch", (1, 2), subject="0.m4s", value="a")
    story.ask("fetch", (3, 4), user="bob", subject="0.m4s" if wrong else "1.m4s", value="b")
    assert story.breaks("Bytes", wrong)


@both
def test_a_part_that_ends_after_a_removal_is_not_taken(story, wrong):
    story.command("member.permissions", (1, 2), subject="ann", withheld=("playlist.add",))
    story.part(0, (0, 3), whole_at=2.1 if wrong else 1.9)
    assert story.breaks("Sealed", wrong)


@both
def test_a_part_that_was_denied_is_not_counted(story, wrong):
    story.kick((1, 2))
    story.part(0, (3, 4), "forbidden" if wrong else "unavailable")
    story.ask("progress", (5, 6), user="host", subject="item", value=10)
    assert story.breaks("Sealed", wrong)


@both
@pytest.mark.parametrize("reply", [{"received": 0, "next": []}, {"received": 10, "next": [0]}])
def test_an_acknowledged_part_is_kept(story, reply, wrong):
    story.part(0, (1, 2))
    story.ask("resume", (2.1 if wrong else 1.9, 3), subject="item", **reply)
    assert story.breaks("Once", wrong)


@both
def test_progress_is_at_most_two_seconds_old(story, wrong):
    story.part(0, (1, 2))
    story.ask("progress", (4.1 if wrong else 3.9, 5), subject="item", value=0)
    assert story.breaks("Fresh", wrong)


@both
def test_a_rooms_quota_is_not_oversold(story, wrong):
    story.start(ROOM_QUOTA, (1, 2), "item")
    story.start(1, (3, 4), "other")
    story.end("playlist.remove", (4.1 if wrong else 3.9, 5))
    assert story.breaks("Quota", wrong)


@both
def test_the_servers_quota_is_not_oversold_by_two_rooms(story, wrong):
    story.start(ROOM_QUOTA, (1, 2), "item")
    story.move_to_another_room()
    story.start(SERVER_QUOTA - ROOM_QUOTA + wrong, (1, 2), "other")
    assert story.breaks("Quota", wrong)


@both
@pytest.mark.parametrize("how", ["playlist.remove", "room.delete"])
def test_what_was_removed_counts_no_longer(story, how, wrong):
    story.start(ROOM_QUOTA, (1, 2), "item")
    story.end(how, (3, 4))
    story.move_to_another_room()
    story.start(ROOM_QUOTA, (4.1 if wrong else 3.9, 5), reason="upload.server_quota")
    assert story.breaks("Quota", wrong)


@both
def test_a_start_with_no_answer_may_fill_the_quota(story, wrong):
    story.start(MIB, (5 if wrong else 1, NEVER))
    story.start(ROOM_QUOTA, (3, 4), reason="upload.room_quota")
    assert story.breaks("Quota", wrong)


def test_a_full_disk_is_not_taken_for_a_full_quota(story):
    story.start(1, (1, 2), reason="upload.no_disk")
    assert not story.broken()


@both
@pytest.mark.parametrize("how", ["member.kick", "revoke_key"])
@pytest.mark.parametrize("resource", ["chat", "playback"])
def test_a_player_hears_nothing_that_is_written_after_a_removal(story, how, resource, wrong):
    story.connect()
    story.end(how, (1, 2))
    (story.say if resource == "chat" else story.seek)(100, (2.1 if wrong else 1.9, 3))
    story.line(100, 4, resource)
    assert story.breaks("Sealed", wrong)


@both
@pytest.mark.parametrize(("kind", "resource"), [("say", "chat"), ("jump", "playback")])
def test_a_player_is_not_obeyed_after_a_removal(story, kind, resource, wrong):
    story.connect()
    story.end("revoke_key", (1, 2))
    story.ask(kind, (2.1 if wrong else 1.9, NEVER), value=100, uses=["key"])
    story.line(100, 4, resource, user="host")
    assert story.breaks("Sealed", wrong)


def test_a_players_own_seek_proves_nothing_by_coming_back_to_it(story):
    story.connect()
    story.kick((1, 2))
    story.ask("jump", (3, NEVER), value=100, uses=["key"])
    story.line(100, 4, "playback")
    assert not story.broken()


@pytest.mark.parametrize(
    ("heard", "broken"),
    [([2, 3], set()), ([2, 1], {"Ordered"}), ([1, 3], {"Ordered"}), ([1, 1], {"Ordered"}), ([4], {"Once"})],
)
def test_a_player_hears_a_stretch_of_the_chat(story, heard, broken):
    story.connect()
    for mark in (1, 2, 3, 4):
        story.say(mark, (1, 2))
    for at, mark in enumerate(heard, 3):
        story.line(mark, at)
    story.ask("minutes", (8, 9), user="host", value=[1, 2, 3])
    assert story.broken() == broken


@both
def test_a_removed_player_is_closed_in_the_end(story, wrong):
    story.connect()
    story.end("revoke_key", (1, 2))
    story.ask("linger", (3, 43), value="open" if wrong else "closed", uses=["key"])
    assert story.breaks("Convergence", wrong)


@both
def test_a_player_is_not_sent_away_without_cause(story, wrong):
    story.connect()
    story.kick((1, 2))
    story.push("dismissed", 0.9 if wrong else 1.1, resource=None)
    assert story.breaks("Fresh", wrong)
