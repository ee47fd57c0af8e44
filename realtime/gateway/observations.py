"""Who observes what in one room, and the sending of a batch that has been revalidated. Nothing here waits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from realtime.core.errors import Refusal
from realtime.core.resources import RESOURCES, Events, Personal, Resource, Signals, State
from realtime.gateway import frames
from realtime.gateway.batch import Batch, Wish
from realtime.gateway.parcels import Parcel, joined
from realtime.gateway.sockets import Socket, send_to_all

_NOTHING_YET = -1


def _grouped(positions: Mapping[Socket, int], least: int) -> dict[int, list[Socket]]:
    groups = defaultdict(list)
    for socket, position in positions.items():
        groups[max(position, least)].append(socket)
    return groups


class Observations:
    def __init__(self) -> None:
        # For each socket, the version it was last sent; for events, the `seq` at which its replay ended.
        self._observers: defaultdict[Resource, dict[Socket, int]] = defaultdict(dict)
        self._last_sent: dict[State, tuple[int, Any]] = {}

    def is_observed(self, resource: Resource) -> bool:
        return bool(self._observers.get(resource))

    def wants(self, topics: Collection[str]) -> bool:
        return any(observers and resource.name in topics for resource, observers in self._observers.items())

    def reusable(self) -> dict[State, tuple[int, Any]]:
        """Eventual states that are being kept current. Loading one for each arrival would be quadratic."""
        self._last_sent = {state: sent for state, sent in self._last_sent.items() if self.is_observed(state)}
        return self._last_sent

    def stop(self, socket: Socket, resource: Resource) -> None:
        self._observers[resource].pop(socket, None)

    def forget(self, socket: Socket) -> None:
        for observers in self._observers.values():
            observers.pop(socket, None)

    def deliver(self, batch: Batch, changed: Collection[State], judged: Iterable[Socket]) -> None:
        for socket in judged:
            self._apply_rights(socket, batch.stream)
        encoded: dict[object, bytes] = {}
        for state, (version, data) in batch.states.items():
            encoded[state] = frames.state(state.name, batch.stream, version, data)
            if state.eventual:
                self._last_sent[state] = (version, data)
        news = [self._state_parcel(state, batch.states[state][0], encoded[state]) for state in changed]
        for sockets, data in joined([*news, *self._event_parcels(batch), *self._signal_parcels(batch)]):
            send_to_all(sockets, data)
        for wish in batch.wishes:
            self._grant(wish, batch, encoded)

    def _apply_rights(self, socket: Socket, stream: str) -> None:
        for resource, observers in self._observers.items():
            if socket not in observers:
                continue
            if socket.rights is None or not socket.rights.meet(resource.need):
                del observers[socket]
                socket.send(frames.ended(resource.name))
            elif isinstance(resource, Personal) and observers[socket] < socket.rights_version:
                observers[socket] = socket.rights_version
                data = resource.describe(socket.rights)
                socket.send(frames.state(resource.name, stream, socket.rights_version, data))

    def _state_parcel(self, state: State, version: int, frame: bytes) -> Parcel[Socket]:
        observers = self._observers[state]
        behind = {socket: version for socket, sent in observers.items() if sent < version}
        observers |= behind
        return behind, frame

    def _event_parcels(self, batch: Batch) -> Iterator[Parcel[Socket]]:
        for topic in {event.topic for event in batch.events}:
            resource = RESOURCES.get(topic)
            if not isinstance(resource, Events) or not self.is_observed(resource):
                continue
            encoded = [(e.seq, frames.event(batch.stream, e)) for e in batch.events if e.topic == topic]
            observers, before = self._observers[resource], encoded[0][0] - 1
            by_position: Mapping[int, Collection[Socket]] = {before: observers}
            if max(observers.values()) > before:  # Someone's replay has covered part of this batch.
                by_position = _grouped(observers, before)
            for position, sockets in by_position.items():
                yield sockets, b"".join([frame for seq, frame in encoded if seq > position])

    def _signal_parcels(self, batch: Batch) -> Iterator[Parcel[Socket]]:
        by_resource: defaultdict[Signals, bytes] = defaultdict(bytes)
        for signal in batch.signals:
            if isinstance(resource := RESOURCES.get(signal.topic), Signals):
                by_resource[resource] += frames.signal(signal.topic, signal.payload)
        return ((self._observers[resource], data) for resource, data in by_resource.items())

    def _grant(self, wish: Wish, batch: Batch, encoded: dict[object, bytes]) -> None:
        socket, resource = wish.socket, wish.resource
        if socket.rights is None or socket.close_code is not None:
            return
        try:
            socket.rights.require(resource.need)
        except Refusal as refusal:
            socket.send(frames.text(frames.error_json(refusal, wish.request_id)))
            return
        socket.send(frames.text(frames.ack_json(wish.request_id)))
        cursor, position = wish.cursor_in(batch.stream), _NOTHING_YET
        if isinstance(resource, State):
            position = batch.states[resource][0]
            if cursor != position or resource.eventual:
                socket.send(encoded[resource])
        elif isinstance(resource, Personal):
            position = socket.rights_version
            if cursor != position:
                socket.send(
                    frames.state(resource.name, batch.stream, position, resource.describe(socket.rights))
                )
        elif isinstance(resource, Events):
            replay = batch.replays[resource, cursor]
            position = replay.end
            if (resource, cursor) not in encoded:
                encoded[resource, cursor] = b"".join(frames.event(batch.stream, e) for e in replay.events)
            if replay.reset or cursor != wish.cursor:
                socket.send(frames.reset(resource.name))
            socket.send(encoded[resource, cursor])
        self._observers[resource][socket] = position
