-- Slow mode, the pinned notice, and blocked words and links
-- depends: 0019_timers

-- migrate: apply
ALTER TABLE rooms
    ADD slow_mode integer NOT NULL DEFAULT 0,
    ADD notice text NOT NULL DEFAULT '',
    -- A new id for each change of the room's filter, or empty while it blocks nothing.
    ADD chat_filter text NOT NULL DEFAULT '';

-- Apart from the room's row, which every join reads whole.
CREATE TABLE chat_filters (
    room_id text PRIMARY KEY REFERENCES rooms,
    words text[] NOT NULL,
    links boolean NOT NULL
);

-- When each person last wrote under slow mode.
CREATE TABLE chat_last_sent (
    room_id text NOT NULL,
    user_id text NOT NULL,
    -- In Unix seconds.
    at float8 NOT NULL,
    PRIMARY KEY (room_id, user_id)
);

-- migrate: rollback
