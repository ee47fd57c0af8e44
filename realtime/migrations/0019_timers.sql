-- What rooms will do at a set time
-- depends: 0018_player_keys

-- migrate: apply
CREATE TABLE timers (
    room_id text NOT NULL REFERENCES rooms,
    kind text NOT NULL,
    key text NOT NULL,
    -- In Unix seconds.
    due float8 NOT NULL,
    PRIMARY KEY (room_id, kind, key)
);
CREATE INDEX ON timers (due);

-- migrate: rollback
