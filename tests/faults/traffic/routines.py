"""What a club's people do with each feature, and what must then be read.

While a routine runs it is alone in changing its part of the room, so it knows what is there. It begins by
clearing away whatever an interrupted turn may have left.
"""

import asyncio
import time

import orjson

from tests.faults.history import now
from tests.faults.traffic.party import Interrupted

_SEAT_SECONDS = 15
"""Less than a seat in the call lasts."""


async def _step(club, kind, fields=None, *, by=None):
    await club.client.pause(0.05)
    if not club.is_on():
        raise Interrupted
    # The host is never held up by a revocation, so even a short run gets through every kind.
    sender = by or (club.manager() if kind in club.client.used else club.host)
    return await club.insist(sender, kind, fields)


async def _data(club, resource):
    return orjson.loads(club.room.history.contents[(await club.read(resource)).content])


def _unless_rights_change(visit, seconds=float("inf")):
    """For what ends with its maker's rights, or with time."""
    changes, deadline = visit.changes, now() + seconds
    return lambda: changes % 2 == 1 or visit.changes != changes or now() > deadline


async def _add_items(club):
    await _step(club, "playlist.clear")
    items = [{"url": "https://example.org/film.mp4", "title": club.name()} for _ in range(3)]
    added = await _step(club, "playlist.add_many", {"items": items})
    await club.expect("playlist", f'"{items[0]["title"]}"')
    return added["media"]


async def _edit_playlist(club):
    media, *_ = await _add_items(club)
    title, editor = club.name(), club.manager() if "playlist.restore" in club.client.used else club.host
    await _step(club, "playlist.rename", {"media": media, "title": title})
    removed = await _step(club, "playlist.remove", {"media": media, "undoable": True}, by=editor)
    await club.expect("playlist", media, 0)
    await _step(club, "playlist.restore", {"removal": removed["removal"]}, by=editor)
    await club.expect("playlist", f'"{title}"')
    await _step(club, "playlist.move", {"media": media, "before": None})
    await _step(club, "playlist.shuffle")


async def _schedule(club):
    media, *_ = await _add_items(club)
    await _step(club, "schedule.set", {"media": media, "at": round((time.time() + 3600) * 1000)})
    await club.expect("schedule", media)
    await _step(club, "schedule.cancel")
    await club.expect("schedule", media, 0)
    await _step(club, "playback.vote_skip", {"media": media})


async def _change_items(club):
    first, second, _ = await _add_items(club)
    position = 10 + next(club.marks)
    await _step(club, "playback.select", {"media": first})
    await _step(club, "playback.seek", {"media": first, "position": position})
    await club.expect("playback", f'"position":{position}.0')
    await _step(club, "playback.next", {"media": first})
    await club.expect("places", first)
    await _step(club, "playback.previous", {"media": second})


async def _play(club):
    first, *_ = await _add_items(club)
    for kind, fields in [("rate", {"rate": 2}), ("play", {}), ("ready_check", {})]:
        await _step(club, f"playback.{kind}", {"media": first, **fields})
    await _report_players(club)
    await _step(club, "playback.pause", {"media": first})
    await club.expect("playback", '"playing":false')
    await _step(club, "playback.options", {"max_wait": club.random.randint(0, 2)})


async def _report_players(club):
    cue = (await _data(club, "playback"))["cue"]
    for person in club.random.choices(club.people, k=3):
        status = club.random.choice(["loading", "ready", "unable"])
        await club.client.message(club.room, person, "player.report", {"cue": cue, "status": status})
    await club.client.message(club.room, club.manager(), "player.close")


async def _vote(club, person, poll):
    fields = {"poll": poll, "answer": (answer := club.random.randrange(2))}
    for _ in range(2):
        await club.client.pause(0.02)
        await club.client.message(club.room, person, "poll.vote", fields, subject=poll, value=answer)


async def _ask_a_question(club):
    if old := (await _data(club, "poll"))["poll"]:
        await _step(club, "poll.remove", {"poll": old["id"]})
    question = club.name()
    poll = (await _step(club, "poll.create", {"question": question, "answers": ["Yes", "No"]}))["poll"]
    await club.expect("poll", f'"{question}"')
    voters = [club.host, *(visit.guest for visit in club.visits("member", "moderator"))]
    await asyncio.gather(*(_vote(club, person, poll) for person in voters[:3]))
    closing = club.command(club.host, "poll.close", {"poll": poll})
    await asyncio.gather(closing, *(_vote(club, person, poll) for person in voters[3:]))
    await club.expect("poll", '"open":false')


async def _signal(club, seats, sender, recipient):
    fields = {"seat": seats[sender], "to": seats[recipient], "attempt": 1, "sdp": club.name()}
    await club.client.message(
        club.room, sender, "voice.signal", fields, subject=recipient.id, value=fields["sdp"]
    )


async def _call(club):
    """The host begins alone, since a guest may be without their rights until the host's seat has expired."""
    host = club.host
    seats = {host: (await _step(club, "voice.join", by=host))["seat"]}
    await _signal(club, seats, host, host)
    await _step(club, "voice.stay", {"seat": seats[host]}, by=host)
    if visits := club.visits("member", "moderator"):
        visit = club.random.choice(visits)
        guest, may_be_gone = visit.guest, _unless_rights_change(visit, _SEAT_SECONDS)
        seats[guest] = (await _step(club, "voice.join", by=guest))["seat"]
        for sender, recipient in [(host, guest), (guest, host)] * 3:
            await _signal(club, seats, sender, recipient)
        await club.expect("voice", seats[guest], unless=may_be_gone)
    leaver = club.random.choice(list(seats))
    await _step(club, "voice.leave", {"seat": seats[leaver]}, by=leaver)
    await club.expect("voice", seats[leaver], 0)


async def _invite(club):
    if not (visits := club.visits("moderator")):
        return
    visit, label = club.random.choice(visits), club.name()
    may_be_revoked = _unless_rights_change(visit)
    invite = (await _step(club, "invite.create", {"label": label}, by=visit.guest))["id"]
    await club.expect("invites", f'"{label}"', unless=may_be_revoked)
    await _step(club, "invite.approval", {"invite": invite, "approval": True})
    await _step(club, "invite.revoke", {"invite": invite})
    await club.expect("invites", invite, 0)


async def _change_rules(club):
    notice, word = club.name(), club.name()
    await _step(club, "chat.pin", {"text": notice})
    await club.expect("settings", f'"{notice}"')
    await _step(club, "chat.filter", {"words": [word], "links": False})
    await club.expect("chat_filter", f'"{word}"')
    for is_on in (True, False):
        await _step(club, "chat.slow_mode", {"seconds": int(is_on)})
        await _step(club, "attendance.keep", {"keep": is_on})
        await club.expect("settings", f'"slow_mode":{int(is_on)}')
    await _step(club, "attendance.erase")
    await _step(club, "newcomers.configure", {"approval": True})


ROUTINES = (
    [_change_items, _play, _edit_playlist, _schedule],
    [_ask_a_question],
    [_call],
    [_invite],
    [_change_rules],
)
"""Those in one list change the same part, so they take turns."""
