"""Who could use a film, an upload or a key: their rights, and whether the things that they named still stood.

The traffic uses an item, a track or a key only once its making has been acknowledged, and none comes back.
"""

from collections import defaultdict

from tests.faults.history import NEVER
from tests.faults.rights import MEMBERSHIP

DENIALS = ("forbidden", "not_found", "unauthenticated")
_ENDS_ITS_SUBJECT = ("playlist.remove", "subtitles.remove", "revoke_key")


class Access:
    def __init__(self, model):
        self._rights = model.rights
        self._endings = defaultdict(list)
        keys = defaultdict(list)
        for command in model.commands:
            if command.first.kind == "player_key.create" and command.ack:
                keys[command.first.user].append(command)
        for command in (command for command in model.commands if command.start < NEVER):
            first = command.first
            if first.kind in _ENDS_ITS_SUBJECT:
                self._endings[first.subject].append(command)
            elif first.kind in ("member.kick", "member.ban", "member.leave"):
                for key in keys[first.subject or first.user]:
                    if key.done < command.start:
                        self._endings[key.ack.result["id"]].append(command)

    def lacked(self, operation, start, end, right=None):
        """If its sender had no way in for the whole span, the records that prove it. Otherwise None."""
        for ending in self._endings_for(operation):
            if ending.done < start:
                return ending.evidence
        proofs = (self._rights.revoked(operation.user, each, start, end) for each in _needs(operation, right))
        return next((proof for proof in proofs if proof is not None), None)

    def had(self, operation, start, end):
        """If nothing stood in its sender's way for the whole span, the records of that. Otherwise None."""
        if any(ending.start <= end for ending in self._endings_for(operation)):
            return None
        proofs = [self._rights.granted(operation.user, each, start, end) for each in _needs(operation)]
        return None if None in proofs else proofs[0]

    def _endings_for(self, operation):
        return [ending for thing in operation.result.get("uses", ()) for ending in self._endings[thing]]


def _needs(operation, right=None):
    return [MEMBERSHIP, *filter(None, [right or operation.result.get("needs")])]
