"""A room that uses every feature, and whose moderators are demoted and removed while they run it."""

from contextlib import suppress
from dataclasses import replace

from tests.faults.needs import MEMBER, RESOURCES, SIGNALS
from tests.faults.traffic.party import Interrupted, Party
from tests.faults.traffic.routines import ROUTINES
from tests.faults.traffic.visit import Visit, dealt

_ROLES = ("moderator", "moderator", "member", "member")
_REACTIONS = ("love", "laugh", "wow", "sad", "like", "fire")
_WAYS = [
    *[Visit.by_role, Visit.by_kick] * 2,
    *[
        Visit.by_permissions,
        Visit.by_mute,
        Visit.by_timeout,
        Visit.by_ban,
        Visit.by_leaving,
        Visit.by_password,
    ],
]


class Club(Party):
    states = tuple(name for name in RESOURCES if name not in ("chat", *SIGNALS.values()))

    def __init__(self, client, stopping, read_pause):
        super().__init__(client, stopping)
        self._commands_left += 300
        self._read_pause = max(read_pause, 0.05)
        self._ways = dealt(self.random, _WAYS)
        self._visits = {}
        """By their role."""
        self._reactions_left = {}

    async def open_room(self):
        room = await self.client.new_room(self.host, newcomer_approval=True)
        self.room = replace(room, only_seeks=False)
        self.add(self.host, [*self.states, *SIGNALS.values()])

    def activities(self):
        yield from (self.keep_reading(node, self._read_pause) for node in range(len(self.client.nodes)))
        yield from map(self._keep_a_guest, _ROLES)
        yield from map(self._keep_to, ROUTINES)
        yield self.keep_writing(0.2)

    def visits(self, *roles):
        """Those whose guests have been let in, though they may have lost their rights since."""
        return [visit for visit, role in self._visits.items() if role in roles and visit.changes > 1]

    def manager(self):
        """Mostly a moderator whose rights are whole, so that they go in the middle of a command."""
        visits = [v for v in self.visits("moderator") if v.changes % 2 == 0 or self.random.random() < 0.1]
        return self.random.choice([self.host, *[visit.guest for visit in visits] * 3])

    def name(self):
        return f"m{next(self.marks)}"

    async def write(self, person):
        """Each reaction once at first, so that a signal names one message."""
        left = self._reactions_left.setdefault(person, list(_REACTIONS))
        if (draw := self.random.random()) < 0.5:
            await self.say(person)
        elif draw < 0.6:
            await self.client.message(self.room, person, "chat.typing", value=f"{person.id} None")
        else:
            fields = {"reaction": left.pop() if left else _REACTIONS[0]}
            value = f"{person.id} {fields['reaction']}"
            await self.client.message(self.room, person, "chat.react", fields, value=value)

    async def _keep_a_guest(self, role):
        """Moderators manage the members, and the host manages the moderators."""
        states = [name for name in self.states if role == "moderator" or RESOURCES[name] in MEMBER]
        while self.is_on():
            visit = Visit(self, role, manager=self.manager if role == "member" else None, muted_at_first=True)
            self._visits[visit] = role
            await visit.run([*self.random.sample(states, 4), *SIGNALS.values()], self._ways)
            del self._visits[visit]

    async def _keep_to(self, routines):
        turns = dealt(self.random, routines)
        while self.is_on():
            with suppress(Interrupted):
                await next(turns)(self)
            await self.client.pause(1.0 / len(routines))
