"""What a room has lined up, what it is playing, and where in it the room is."""

import math

from realtime.engine.feature import Feature
from realtime.engine.jobs import Job
from realtime.engine.services import CAME_OR_WENT, on_outside_change
from realtime.features.rooms.lifecycle import ROOM_CREATED, ROOM_ERASED
from realtime.features.rooms.listings import FIND_SHOWING
from realtime.features.watching import (
    departures,
    parsing,
    places,
    playback,
    playlist,
    progress,
    readiness,
    removal,
    reviewer,
    skipping,
    store,
)

FEATURE = Feature(
    commands=[
        playback.select,
        playback.select_next,
        playback.select_previous,
        playback.play,
        playback.pause,
        playback.seek,
        playback.set_rate,
        playback.check_ready,
        playback.set_options,
        playlist.add,
        playlist.add_many,
        playlist.rename,
        playlist.move,
        playlist.shuffle,
        removal.remove,
        removal.clear,
        removal.restore,
        skipping.vote_skip,
    ],
    messages=[readiness.report, readiness.close],
    resources=[
        playback.PLAYBACK_RESOURCE,
        playlist.PLAYLIST_RESOURCE,
        places.PLACES_RESOURCE,
        readiness.READINESS_RESOURCE,
        skipping.SKIPS_RESOURCE,
    ],
    endpoints=[
        playlist.import_playlist,
        playlist.export_playlist,
        playlist.preview_links,
        readiness.report_player,
        skipping.read_own_vote,
    ],
    jobs=[
        Job("playback-departures", departures.record_departures, every=0.05, at_stop=True, when_woken=True),
        Job("playback-alarms", reviewer.read_alarms, every=reviewer.POLL),
        Job("playback-reviews", reviewer.run_reviews, every=0, when_woken=True),
        Job("playback-last-reviews", reviewer.finish_reviews, every=math.inf, at_stop=True),
        Job("playback-troubles", reviewer.announce_troubles, every=0.5, at_stop=True, when_woken=True),
        Job("playback-votes", skipping.count_votes, every=skipping.WINDOW, at_stop=True, when_woken=True),
        Job("playback-forget-players", departures.forget_players, every=departures.FORGET_EVERY),
        Job("playlist-removals", removal.erase_expired, every=10),
        Job("playlist-tombstones", removal.drop_tombstones, every=600),
        Job("idle parsers", parsing.retire_idle, every=60),
        Job("parsers", parsing.close, every=math.inf, at_stop=True),
    ],
    listeners=[
        CAME_OR_WENT.listener(departures.note_departure),
        FIND_SHOWING.listener(store.find_showing),
        ROOM_CREATED.listener(store.create_rows),
        ROOM_ERASED.listener(store.erase_rows),
        on_outside_change(store.PLAYBACK, playback.announce_playback),
        on_outside_change(store.PLAYLIST, progress.announce_playlist),
        on_outside_change(store.MEDIA, progress.sync_item),
    ],
    domains=[store.PLAYBACK, store.PLAYLIST, store.MEDIA],
    limits=[readiness.REPORTS, skipping.VOTES],
)
