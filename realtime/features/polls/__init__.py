"""A question that a host puts to the room, and its votes."""

from realtime.engine.feature import Feature
from realtime.features.accounts.lifecycle import GUEST_MERGED
from realtime.features.polls import asking, results, voting

FEATURE = Feature(
    commands=[asking.create, asking.close, asking.remove],
    messages=[voting.vote],
    resources=[results.POLL_RESOURCE],
    endpoints=[voting.read_own_answer],
    timers=[asking.close_on_time, asking.expire],
    listeners=[GUEST_MERGED.listener(voting.pass_on_votes)],
    limits=[voting.VOTES],
)
