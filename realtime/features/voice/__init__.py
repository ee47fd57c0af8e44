"""A voice call in each room. The sound goes between browsers; the server seats people and introduces them."""

from realtime.engine.feature import Feature
from realtime.features.voice import roster, seats, signaling

FEATURE = Feature(
    commands=[seats.join, seats.stay, seats.leave],
    messages=[signaling.signal],
    resources=[roster.VOICE_RESOURCE, signaling.SETUP_RESOURCE],
    timers=[seats.free_seats],
)
