"""Who observes what in one room, and the sending of a batch that has been revalidated. Nothing here waits."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import Raw

from consistency import Event, Rate, Readings, View
from realtime.engine.audience import Audience, Subscriber
from realtime.engine.editions import UNKNOWN_EDITION, Edition, Held
from realtime.engine.limits import take_here
from realtime.engine.peers import (
    AckFrame,
    Codec,
    EndedFrame,
    ErrorFrame,
    EventFrame,
    Peer,
    ResetFrame,
    SignalFrame,
    StateFrame,
    send,
)
from realtime.engine.resources import Events, Personal, Replay, Resource, Signals, State
from realtime.engine.schedule import StateSchedule
from realtime.engine.services import Services
from realtime.errors import Refusal
from realtime.files import MIB

_BATCH_COST = 64 * 2**10
"""The work of a batch, as a budget counts it. A crowd's requests share that, and what was loaded."""
# Joining writes copies bytes, once for each mix of resources that someone observes.
_MAX_JOINED_BYTES = 16 * 2**10
_MAX_MIXES = 16
LARGE_FRAME = 64 * 2**10
LARGE_PUSHES = Rate("large pushes", burst=32 * MIB, every=1 / (4 * MIB))
"""In bytes, to one user's sockets. Others may cause them, so it is apart from the budget, and only delays."""
_LARGE_PUSH_RETRY_SECONDS = 0.25
_EVERYONE = Held(0)
"""Of a resource's observers, those who are to get whatever comes next."""

Delivery = tuple[Collection[Peer], bytes]
"""Recipients, and what each of them is to get."""


Peers = dict[Peer, None]
"""In order of arrival. Writing to sockets in a set's order takes the kernel a sixth longer."""


class Observers(dict[Held, Peers]):
    """The peers that observe one resource, in groups by what they have been sent. No group is empty.

    Nearly all are in one group, so a push has no need to look at each.
    """

    def add(self, peer: Peer, held: Held) -> None:
        self.discard(peer)
        self.setdefault(held, {})[peer] = None

    def held_by(self, peer: Peer) -> Held | None:
        for held, peers in self.items():
            if peer in peers:
                return held
        return None

    def discard(self, peer: Peer) -> None:
        if held := self.held_by(peer):
            del self[held][peer]
            if not self[held]:
                del self[held]

    def advance(self, old: Held, new: Held, leaving: Iterable[Peer] = ()) -> Peers:
        """Move a group on, `leaving` some where they are. Returns those who moved."""
        moved = self.pop(old)
        for peer in leaving:
            self.setdefault(old, {})[peer] = moved.pop(peer)
        if moved:
            self.setdefault(new, {}).update(moved)
        return moved


class Reset(NamedTuple):
    """Whoever has events only up to before `seq` must start afresh, from `replay`."""

    seq: int
    replay: Replay


@dataclass(slots=True)
class Passed:
    """What others have been sent since a replay's load began."""

    events: list[Event] = field(default_factory=list)
    reset: Reset | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Missed:
    """Shared by the requests with one cursor."""

    loaded: Replay
    passed: Passed

    @property
    def replay(self) -> Replay:
        reset = self.passed.reset
        return reset.replay if reset and self.loaded.end < reset.seq else self.loaded


class ObserveRequest(NamedTuple):
    subscriber: Subscriber
    request_id: str
    resource: Resource
    cursor: int | None
    """The version or `seq` that the client has."""
    stream: str | None
    patches: bool
    answered: asyncio.Future[int]
    """With what the answer cost, in bytes."""
    missed: Missed | None = None

    def cursor_in(self, stream: str) -> int | None:
        return self.cursor if self.stream in (None, stream) else None

    @property
    def seems_refused(self) -> bool:
        """By the rights last read, which is enough to spare a load."""
        rights = self.subscriber.rights
        return rights is not None and not rights.meet(self.resource.need)


@dataclass(slots=True)
class PushBatch:
    """The content of one round of pushes. Nothing read after the room's Access may be added to it."""

    stream: str
    requests: Sequence[ObserveRequest]
    changed: Sequence[State] = ()
    """The states whose observers are due a new value. `states` also has those that were only requested."""
    states: dict[State, tuple[int, Any]] = field(default_factory=dict)
    editions: dict[State, Edition] = field(default_factory=dict)
    events: defaultdict[Events, list[Event]] = field(default_factory=lambda: defaultdict(list))
    resets_due: dict[Events, int] = field(default_factory=dict)
    """Each with the `seq` of the last event on its `reset_topic`."""
    resets: dict[Events, Reset] = field(default_factory=dict)
    signals: list[tuple[Signals, str, bytes]] = field(default_factory=list)
    """Each with its recipient, or "" for everyone."""
    views: Collection[View[Any]] = ()
    """What the messages that wait for this batch will read, from `readings`."""
    readings: Readings | None = None
    unloaded: list[ObserveRequest] = field(default_factory=list)
    """Requests that seemed refused and were not. They need another batch."""


class Subscriptions:
    """Of the peers that share one codec, so that each frame is encoded once for them all."""

    def __init__(self, services: Services, codec: Codec, audience: Audience, schedule: StateSchedule) -> None:
        self._services = services
        self._codec = codec
        self._audience = audience
        self._schedule = schedule
        self.observers: defaultdict[Resource, Observers] = defaultdict(Observers)

    def deliver(self, batch: PushBatch, checked: Iterable[Subscriber]) -> None:
        """`checked` are those whose rights may have changed."""
        for subscriber in checked:
            self._apply_rights(subscriber, batch.stream)
        kinds = self._state_writes, self._reset_writes, self._event_writes, self._signal_writes
        for peers, data in joined([write for writes in kinds for write in writes(batch)]):
            self._codec.send_all(peers, data)
        if batch.requests:
            self._answer_all(batch)

    def _answer_all(self, batch: PushBatch) -> None:
        """A page asks for everything at once, and gets the small frames in one write."""
        answers: defaultdict[Peer, list[bytes]] = defaultdict(list)
        replays: dict[Missed, bytes] = {}
        shared_cost = _BATCH_COST + sum(len(edition.json) for edition in batch.editions.values())
        for request in batch.requests:
            if (peer := request.subscriber.peer).codec is not self._codec or request.answered.done():
                continue
            if frames := self._answer(request, batch, replays):
                answers[peer] += frames
                request.answered.set_result(sum(map(len, frames)) + shared_cost // len(batch.requests))
        for peer, frames in answers.items():
            for is_small, run in itertools.groupby(frames, lambda frame: len(frame) <= _MAX_JOINED_BYTES):
                for data in [b"".join(run)] if is_small else run:
                    peer.send(data)

    def takes_patches(self, state: State) -> bool:
        return any(held.edition for held in self.observers[state])

    def _apply_rights(self, subscriber: Subscriber, stream: str) -> None:
        peer, rights, version = subscriber.peer, subscriber.rights, subscriber.rights_version
        for resource, observers in self.observers.items():
            if rights is None or not rights.meet(resource.need):
                if observers.held_by(peer):
                    observers.discard(peer)
                    send(peer, EndedFrame(resource.name, "forbidden"))
            elif isinstance(resource, Personal):
                held = observers.held_by(peer)
                if held and held.version < version:
                    observers.add(peer, Held(version))
                    send(peer, StateFrame(resource.name, stream, version, resource.describe(rights)))

    def _state_writes(self, batch: PushBatch) -> Iterator[Delivery]:
        # The smallest first, so that a pause does not wait behind a playlist.
        for state in sorted(batch.changed, key=lambda state: len(batch.editions[state].json)):
            observers, edition = self.observers[state], batch.editions[state]
            for held in [held for held in observers if held.version < edition.version]:
                peers = observers[held]
                left = dict.fromkeys(self._behind(peers))
                for peer in left:
                    peer.when_drained(self._schedule.catch_up)
                if len(left) < len(peers):
                    frame = edition.update(self._codec, held)
                    if len(frame) > LARGE_FRAME:
                        left |= dict.fromkeys(self._put_off(peers.keys() - left, len(frame)))
                    yield observers.advance(held, edition.held(patches=bool(held.edition)), left), frame
                if left:
                    self._schedule.skipped.add(state)

    def _put_off(self, peers: Collection[Peer], size: int) -> Iterator[Peer]:
        """Those whose users have had their share of large frames for now."""
        for each in self._audience:
            if each.peer in peers and not take_here(self._services, LARGE_PUSHES, each.user, size):
                self._schedule.catch_up_at(asyncio.get_running_loop().time() + _LARGE_PUSH_RETRY_SECONDS)
                yield each.peer

    def _behind(self, peers: Collection[Peer]) -> Collection[Peer]:
        """They get no state until they have read what they were sent, and then only the newest."""
        return self._codec.behind(peers)

    def _encode_event(self, stream: str, event: Event) -> bytes:
        return self._codec.encode(EventFrame(event.topic, stream, event.seq, event.prev, Raw(event.payload)))

    def _reset_writes(self, batch: PushBatch) -> Iterator[Delivery]:
        for resource, (seq, replay) in batch.resets.items():
            observers, frames = self.observers[resource], [self._codec.encode(ResetFrame(resource.name))]
            data = b"".join([*frames, *(self._encode_event(batch.stream, event) for event in replay.events)])
            for held in [held for held in observers if held.version < seq]:
                yield observers.advance(held, Held(replay.end)), data

    def _event_writes(self, batch: PushBatch) -> Iterator[Delivery]:
        for resource, events in batch.events.items():
            if not (observers := self.observers[resource]):
                continue
            encoded = [(event.seq, self._encode_event(batch.stream, event)) for event in events]
            # An observer's version is the `seq` at which its replay ended, until the pump has passed that.
            for held in [held for held in observers if 0 < held.version < events[0].seq]:
                observers.advance(held, _EVERYONE)
            for held, peers in observers.items():
                if data := b"".join([frame for seq, frame in encoded if seq > held.version]):
                    yield peers, data

    def _signal_writes(self, batch: PushBatch) -> Iterator[Delivery]:
        frames: defaultdict[tuple[Signals, str], bytes] = defaultdict(bytes)
        for resource, recipient, payload in batch.signals:
            frames[resource, recipient] += self._codec.encode(SignalFrame(resource.name, Raw(payload)))
        for (resource, recipient), data in frames.items():
            yield self._recipients(resource, recipient), data

    def _recipients(self, resource: Signals, recipient: str) -> Collection[Peer]:
        peers = self.observers[resource].get(_EVERYONE, {})
        if recipient:
            return [each.peer for each in self._audience.of_user(recipient) if each.peer in peers]
        behind = self._behind(peers)
        return [peer for peer in peers if peer not in behind] if behind else peers

    def _answer(self, request: ObserveRequest, batch: PushBatch, replays: dict[Missed, bytes]) -> list[bytes]:
        """Begin the observation, and return its first frames."""
        subscriber, resource, encode = request.subscriber, request.resource, self._codec.encode
        if (rights := subscriber.rights) is None:
            return []
        try:
            rights.require(resource.need)
        except Refusal as refusal:
            return [encode(ErrorFrame.of(refusal, request.request_id))]
        frames = [encode(AckFrame(request.request_id))]
        cursor, held = request.cursor_in(batch.stream), _EVERYONE
        if isinstance(resource, State) and (edition := batch.editions.get(resource)):
            held = edition.held(patches=request.patches)
            if cursor != edition.version or resource.eventual:
                frames.append(edition.whole(self._codec))
            elif request.patches and not isinstance(resource.source, View):
                # A query may have given the client another value at this version.
                held = Held(edition.version, UNKNOWN_EDITION)
        elif isinstance(resource, Personal):
            held = Held(subscriber.rights_version)
            if cursor != held.version:
                frames.append(
                    encode(StateFrame(resource.name, batch.stream, held.version, resource.describe(rights)))
                )
        elif missed := request.missed:
            replay = missed.replay
            if missed not in replays:
                events = [*replay.events, *(each for each in missed.passed.events if each.seq > replay.end)]
                replays[missed] = b"".join([self._encode_event(batch.stream, event) for event in events])
            if replay.reset or cursor != request.cursor:
                frames.append(encode(ResetFrame(resource.name)))
            frames.append(replays[missed])
            held = Held(replay.end)
        elif not isinstance(resource, Signals):
            batch.unloaded.append(request)
            return []
        self.observers[resource].add(subscriber.peer, held)
        return frames


def joined(writes: Iterable[Delivery]) -> Iterator[Delivery]:
    """Fewer writes, which give every recipient the same bytes in the same order. Ten frames then cost one."""
    mixes: list[Delivery] = []
    size = 0
    for recipients, data in writes:
        size += len(data)
        if size > _MAX_JOINED_BYTES or len(mixes) > _MAX_MIXES:
            yield from mixes
            mixes, size = [], len(data)
        mixes = _with(mixes, recipients, data) if mixes else [(recipients, data)]
    yield from mixes


def _with(mixes: list[Delivery], recipients: Collection[Peer], data: bytes) -> list[Delivery]:
    rest = dict.fromkeys(recipients)
    split: list[Delivery] = []
    for others, theirs in mixes:
        if len(others) == len(rest) and all(map(rest.__contains__, others)):  # As with a room full of pages.
            split.append((others, theirs + data))
            rest.clear()
            continue
        alone = [peer for peer in others if peer not in rest]
        if len(alone) < len(others):
            split.append(([peer for peer in others if rest.pop(peer, True) is None], theirs + data))
        if alone:
            split.append((alone, theirs))
    return [*split, (rest, data)] if rest else split
