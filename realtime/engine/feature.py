"""A feature is one value that lists all it declares. A catalog is the features that a node runs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeVar

from consistency import Domain, Fence, Model, Rate, Stock, Transaction, View
from realtime.access.store import MEMBERSHIP_VIEW
from realtime.engine import timers
from realtime.engine.commands import Command
from realtime.engine.endpoints import Endpoint
from realtime.engine.jobs import Job
from realtime.engine.messages import Message
from realtime.engine.resources import Resource, State
from realtime.engine.services import Hook, Listener
from realtime.engine.timers import Timer
from realtime.errors import Refusal

Named = TypeVar("Named", bound=Command | Message | Resource | Rate | Timer)


@dataclass(frozen=True, kw_only=True)
class Feature:
    commands: Sequence[Command] = ()
    messages: Sequence[Message] = ()
    resources: Sequence[Resource] = ()
    endpoints: Sequence[Endpoint] = ()
    jobs: Sequence[Job] = ()
    timers: Sequence[Timer] = ()
    listeners: Sequence[Listener] = ()
    domains: Sequence[Domain] = ()
    stocks: Sequence[Stock] = ()
    limits: Sequence[Rate] = ()


def _by_name(declarations: Iterable[Named]) -> dict[str, Named]:
    named: dict[str, Named] = {}
    for declaration in declarations:
        if named.setdefault(declaration.name, declaration) is not declaration:
            raise ValueError(f"{declaration.name!r} is declared twice")
    return named


class Catalog:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.requests: dict[str, Command | Message] = _by_name(
            request for each in features for group in (each.commands, each.messages) for request in group
        )
        """What a client may send, by its `type`."""
        self.resources = _by_name(resource for each in features for resource in each.resources)
        self.limits = _by_name(rate for each in features for rate in each.limits)
        self.endpoints = [endpoint for each in features for endpoint in each.endpoints]
        self.timers = _by_name(timer for each in features for timer in each.timers)
        self.jobs = [timers.JOB, *(job for each in features for job in each.jobs)]
        self.listeners: defaultdict[Hook[Any] | Domain, list[Any]] = defaultdict(list)
        for hook, function in (listener for each in features for listener in each.listeners):
            self.listeners[hook].append(function)
        sources = [resource.source for resource in self.resources.values() if isinstance(resource, State)]
        self.model = Model(
            [domain for each in features for domain in each.domains],
            stocks=[stock for each in features for stock in each.stocks],
            audited=[MEMBERSHIP_VIEW, *(source for source in sources if isinstance(source, View))],
            on_change=self._catch_up,
        )

    def request(self, name: str) -> Command | Message:
        if name in self.requests:
            return self.requests[name]
        if guesses := get_close_matches(name[:64], self.requests, 1):
            raise Refusal("request.misspelt_type", type=name[:64], guess=guesses[0])
        raise Refusal("request.unknown_type", type=name[:64])

    def resource(self, name: str, if_unknown: str = "resource.unknown") -> Resource:
        if name in self.resources:
            return self.resources[name]
        choices = get_close_matches(name[:64], self.resources, 1) or sorted(self.resources)
        raise Refusal(if_unknown, name=name[:64], choices=", ".join(choices))

    async def _catch_up(self, transaction: Transaction, fences: list[Fence]) -> None:
        calls = {(work, fence.key): None for fence in fences for work in self.listeners[fence.domain]}
        for work, key in calls:
            await work(transaction, *key)
