"""One guest's visit: they are let in, and lose and regain their rights in one way after another.

One command at a time changes what a guest may do, so the model can tell what that is.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace

from tests.faults.history import Operation, Outcome, now
from tests.faults.needs import EVERYTHING, MEMBERSHIP, ROLES
from tests.faults.traffic.client import Person
from tests.faults.traffic.party import Interrupted

# Mostly brief, but some outlast a frozen node.
_REVOKED_FOR = (0.2, 0.3, 0.5, 1.0, 4.0)
_MUTED = ("chat.send",)
_BOT_PERMISSIONS = ("chat.read", "chat.send", "members.read")
_TIMEOUT_SECONDS = 1


class Visit:
    """Each `by_…` method takes rights away, and returns what restores them, or None if nothing can."""

    def __init__(self, party, role, *, manager=None, muted_at_first=False):
        self._party, self._client, self._random = party, party.client, party.random
        self._role = role
        self._manager = manager or (lambda: party.host)
        self._on_entry = _MUTED if muted_at_first else None
        self._bot = None
        self.guest = None
        self.changes = 1
        """Rises when the guest's rights begin to change, and again when they are whole: then it is even."""

    async def run(self, observing, ways):
        """If the party ends meanwhile, the guest stays as they are, to show that their socket was closed."""
        party = self._party
        self.guest = await self._client.new_guest()
        party.add(self.guest, observing)
        with suppress(Interrupted):
            await self._admit()
            while party.is_on():
                self.changes += 1
                # Writing too, so that on a slow machine they keep their rights for longer.
                for _ in range(self._random.randint(0, 3)):
                    await party.write(self.guest)
                await self._client.pause(0.7)
                await self._make_bot()
                self.changes += 1
                if not await self._revoke_and_restore(next(ways)):
                    break
        for person in filter(None, (self._bot, self.guest)) if party.is_on() else ():
            await party.remove(person)

    async def _revoke_and_restore(self, way):
        party, restore = self._party, await way(self)
        # At once, before the news can have spread: something to leak, and requests to refuse.
        await asyncio.gather(*map(party.write, filter(None, (party.host, self.guest, self._bot))))
        await asyncio.sleep(self._random.choice(_REVOKED_FOR))
        if restore is None or not party.is_on():
            return False
        if bot := self._bot:
            await party.command(party.host, "bot.revoke", {"user": bot.id}, subject=bot.id)
            await party.expect("bots", bot.id, 0)
            await party.remove(bot)
            self._bot = None
        await restore()
        return True

    async def _manage(self, kind, withheld=None, *, by=None, value=None, **fields):
        lost = EVERYTHING if kind in ("member.kick", "member.ban") else withheld or ()
        fields = fields if "users" in fields else {"user": self.guest.id, **fields}
        notes = {
            "subject": self.guest.id,
            "withheld": withheld,
            "value": value,
            "bots": self._bots_lost(lost),
        }
        await self._party.insist(by or self._manager(), kind, fields, **notes)

    def _bots_lost(self, lost):
        is_lost = self._bot and not {"members.manage", *_BOT_PERMISSIONS}.isdisjoint(lost)
        return (self._bot.id,) if is_lost else ()

    async def _admit(self):
        party, guest = self._party, self.guest
        joined = await party.command(guest, "join", {"invite": party.room.invite}, withheld=self._on_entry)
        if joined.result["status"] == "waiting":
            await party.expect("waiting", guest.id)
            await self._manage("member.approve", self._on_entry)
        await party.expect("members", guest.id)
        if self._on_entry:
            await self._manage("newcomers.release", (), users=[guest.id])
            await party.expect("newcomers", guest.id, 0)
        if self._role != "member":
            await self._give_role(self._role)

    def _give_role(self, role):
        return self._manage("member.role", tuple(EVERYTHING - ROLES[role]), role=role)

    async def _make_bot(self):
        if self._role == "moderator" and self._random.random() < 0.5:
            party, fields = (
                self._party,
                {"name": f"m{next(self._party.marks)}", "permissions": _BOT_PERMISSIONS},
            )
            withheld = tuple(EVERYTHING - {MEMBERSHIP, *_BOT_PERMISSIONS})
            made = await party.insist(self.guest, "bot.create", fields, withheld=withheld)
            self._bot = Person(made["user"]["id"], made["token"])
            party.add(self._bot, ["members", "reactions"])
            await party.expect("bots", f'"{fields["name"]}"')
            await self._client.pause(0.3)

    async def by_permissions(self):
        own = sorted(ROLES[self._role] - {MEMBERSHIP})
        withheld = tuple(self._random.sample(own, self._random.randint(1, len(own))))
        await self._manage("member.permissions", withheld, grant=[], revoke=withheld)
        return lambda: self._manage("member.permissions", (), grant=[], revoke=[])

    async def by_role(self):
        await self._give_role(self._random.choice(list(ROLES)[: list(ROLES).index(self._role)]))
        return lambda: self._give_role(self._role)

    async def by_mute(self):
        await self._manage("member.mute", _MUTED)
        return lambda: self._manage("member.mute", (), muted=False)

    async def by_timeout(self):
        """Its timer is recorded as a command, which is acknowledged when its effect is seen."""
        request, earliest = f"t{next(self._client.numbers)}", now() + _TIMEOUT_SECONDS
        timer = Operation("timeout_over", self.guest.id, 0, earliest, request=request, withheld=())
        self._party.room.history.operations.append(timer)
        await self._manage("member.timeout", _MUTED, seconds=_TIMEOUT_SECONDS)
        return lambda: self._wait_for(timer)

    async def _wait_for(self, timer):
        client, room, guest = self._client, self._party.room, self.guest
        while "chat.send" not in ((await client.read(room, guest, "me", client.any_node())).value or ()):
            await client.pause(0.25)
        timer.end, timer.outcome = now(), Outcome.SUCCEEDED

    async def by_kick(self):
        await self._manage("member.kick")
        await self._party.expect("members", self.guest.id, 0)
        return self._admit

    async def by_purge(self):
        await self._manage("member.kick", by=self._party.host, value="purge", purge=True)
        return self._admit

    async def by_ban(self):
        async def lift():
            await self._manage("member.unban")
            await self._admit()

        await self._manage("member.ban")
        return lift

    async def by_leaving(self):
        await self._party.command(self.guest, "member.leave", bots=self._bots_lost(EVERYTHING))
        return self._admit

    async def by_signing_out(self):
        await self._party.command(self.guest, "sign_out", may_fail=True)

    async def by_password(self):
        """They make an account, sign in on another device, and there change its password."""
        client, guest = self._client, self.guest
        account = {"username": f"u{guest.id}", "password": "the first password"}
        await client.command(client.lobby, guest, "sign_up", account, may_fail=True)
        nobody = Person(f"{guest.id} elsewhere", None)
        while (signed_in := await client.message(client.lobby, nobody, "sign_in", account)).result is None:
            await client.pause(0.1)
        device = replace(nobody, token=signed_in.result["token"])
        fields = {"password": account["password"], "new_password": "the second password"}
        notes = {"subject": guest.id, "bots": self._bots_lost(EVERYTHING)}
        await self._party.command(device, "password", fields, may_fail=True, **notes)


def dealt(random, ways):
    """Endless, from a shuffled deck, so that even a short run has them all."""
    while True:
        yield from random.sample(ways, len(ways))
