-- Chat
-- depends: 0003_playing

-- migrate: apply
-- Kept apart from the room's log, which is pruned. The numbers are those of the log.
CREATE TABLE chat_events (
    room_id text NOT NULL,
    seq bigint NOT NULL,
    prev bigint NOT NULL,
    kind text NOT NULL,
    data json NOT NULL,
    PRIMARY KEY (room_id, seq)
);

-- migrate: rollback
