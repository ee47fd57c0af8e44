-- Playlists and playback
-- depends: 0002_rooms

-- migrate: apply
CREATE TABLE playlists (
    room_id text PRIMARY KEY REFERENCES rooms,
    version bigint NOT NULL DEFAULT 0,
    items text[] NOT NULL DEFAULT '{}'
);

CREATE TABLE media (
    room_id text NOT NULL REFERENCES rooms,
    id text NOT NULL,
    version bigint NOT NULL DEFAULT 0,
    deleted boolean NOT NULL DEFAULT false,
    url text NOT NULL,
    title text NOT NULL,
    added_by text NOT NULL REFERENCES users,
    subtitles jsonb NOT NULL DEFAULT '[]',
    PRIMARY KEY (room_id, id)
);

CREATE TABLE playback (
    room_id text PRIMARY KEY REFERENCES rooms,
    version bigint NOT NULL DEFAULT 0,
    media_id text,
    playing boolean NOT NULL DEFAULT false,
    position double precision NOT NULL DEFAULT 0,
    rate double precision NOT NULL DEFAULT 1,
    -- When the room was at that position, in Unix milliseconds.
    at bigint NOT NULL DEFAULT 0,
    cue bigint NOT NULL DEFAULT 0,
    wait_kind text CHECK (wait_kind IN ('buffering', 'ready_check', 'countdown')),
    wait_until bigint NOT NULL DEFAULT 0,
    ended boolean NOT NULL DEFAULT false,
    repeat text NOT NULL DEFAULT 'off' CHECK (repeat IN ('off', 'all', 'one')),
    max_wait integer NOT NULL DEFAULT 10
);

-- No cache holds the tables below, so they have no fences.

-- When a room must next be looked at: the end of its wait or of its item. Idle rooms have no row.
CREATE TABLE playback_alarms (
    room_id text PRIMARY KEY REFERENCES rooms,
    due bigint NOT NULL
);
CREATE INDEX ON playback_alarms (due);

-- What each viewer's player last said of itself.
CREATE TABLE players (
    room_id text NOT NULL REFERENCES rooms,
    user_id text NOT NULL REFERENCES users,
    -- Unix seconds.
    reported_at double precision NOT NULL,
    present boolean NOT NULL DEFAULT true,
    -- The room went on without it, and waits for it no more until it has caught up.
    left_behind boolean NOT NULL DEFAULT false,
    -- Whether the login that reported could control playback.
    control boolean NOT NULL,
    cue bigint NOT NULL,
    ready boolean NOT NULL,
    confirmed boolean NOT NULL,
    media_id text,
    unable boolean NOT NULL,
    -- Infinity for a live stream.
    duration double precision,
    PRIMARY KEY (room_id, user_id)
);

CREATE TABLE skip_votes (
    room_id text NOT NULL REFERENCES rooms,
    user_id text NOT NULL REFERENCES users,
    PRIMARY KEY (room_id, user_id)
);

CALL consistency_capture('playlists', 'Playlist', '{room_id}', 'version', 'items = ''{}''');
CALL consistency_capture('media', 'MediaResource', '{room_id,id}', 'version', 'deleted = true');
CALL consistency_capture('playback', 'Playback', '{room_id}', 'version', 'media_id = NULL, playing = false, position = 0');

-- migrate: rollback
