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
    at bigint NOT NULL DEFAULT 0
);

CALL consistency_capture('playlists', 'Playlist', '{room_id}', 'version', 'items = ''{}''');
CALL consistency_capture('media', 'MediaResource', '{room_id,id}', 'version', 'deleted = true');
CALL consistency_capture('playback', 'Playback', '{room_id}', 'version', 'media_id = NULL, playing = false, position = 0');

-- migrate: rollback
