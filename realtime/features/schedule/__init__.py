"""An item that starts to play at a set time."""

from realtime.engine.feature import Feature
from realtime.features.rooms.joining import START_WILL_HAPPEN
from realtime.features.schedule import calendar, starting, store

FEATURE = Feature(
    commands=[starting.set_start, starting.cancel_start],
    resources=[store.SCHEDULE_RESOURCE],
    endpoints=[calendar.export_start],
    timers=[starting.start_on_time],
    listeners=[START_WILL_HAPPEN.listener(store.will_start)],
)
