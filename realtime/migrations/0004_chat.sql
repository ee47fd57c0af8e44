-- Chat
-- depends: 0003_playing

-- migrate: apply
-- Kept apart from the room's log, which is pruned by age. The numbers are those of the log.
CREATE TABLE chat_events (
    room_id text NOT NULL,
    seq bigint NOT NULL,
    prev bigint NOT NULL,
    kind text NOT NULL,
    -- Of a message or its tombstone. Deleting is rare and history is bounded, so no index slows sending.
    id text,
    data json NOT NULL,
    PRIMARY KEY (room_id, seq)
);

-- Rooms whose history has grown since it was last pruned.
CREATE TABLE chat_grown (room_id text PRIMARY KEY);

-- migrate: rollback
