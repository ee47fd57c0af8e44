"""Who was in a room and for how long, in rooms whose hosts ask for that."""

from realtime.engine.feature import Feature
from realtime.engine.jobs import Job
from realtime.features.attendance import recording, reports
from realtime.features.rooms.presence import ATTENDED_ROOMS_CHECKED

FEATURE = Feature(
    commands=[recording.keep, recording.erase],
    endpoints=[reports.list_attendance, reports.export_attendance],
    jobs=[
        Job("attendance", recording.record_due, every=0, when_woken=True),
        Job("old attendance", recording.delete_old_visits, every=3600),
    ],
    listeners=[ATTENDED_ROOMS_CHECKED.listener(recording.note_rooms)],
)
