-- Names that stay taken after a change of name, and when the notice was pinned
-- depends: 0021_chat 0023_names

-- migrate: apply
-- Slots as in `room_names`.
CREATE TABLE former_names (
    room_id text NOT NULL,
    user_id text NOT NULL,
    key bytea NOT NULL,
    number integer NOT NULL,
    since timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (key, number)
);
CREATE INDEX former_names_of_user ON former_names (user_id);
CREATE INDEX former_names_in_room ON former_names (room_id);

-- In Unix milliseconds.
ALTER TABLE rooms ADD notice_at bigint NOT NULL DEFAULT 0;

-- migrate: rollback
