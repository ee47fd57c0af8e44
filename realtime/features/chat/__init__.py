"""What people say in a room."""

from realtime.engine.feature import Feature
from realtime.engine.jobs import Job
from realtime.features.accounts.lifecycle import GUEST_MERGED, NAME_WITHDRAWN
from realtime.features.chat import deleting, filters, history, notice, sending, signals, slow_mode, upkeep
from realtime.features.rooms.removal import MESSAGES_PURGED

FEATURE = Feature(
    commands=[sending.send, deleting.delete, slow_mode.set_slow_mode, notice.pin, filters.set_filter],
    messages=[signals.react, signals.announce_typing],
    resources=[
        history.CHAT_RESOURCE,
        signals.REACTIONS_RESOURCE,
        signals.TYPING_RESOURCE,
        filters.FILTER_RESOURCE,
    ],
    endpoints=[history.read_chat_history],
    jobs=[Job("chat-retention", upkeep.prune, every=10), Job("deleted names", upkeep.anonymize, every=10)],
    listeners=[
        NAME_WITHDRAWN.listener(upkeep.queue_anonymizing),
        GUEST_MERGED.listener(slow_mode.pass_on_waits),
        MESSAGES_PURGED.listener(deleting.purge),
    ],
    limits=[sending.CHAT_MESSAGES, signals.TYPING],
)
