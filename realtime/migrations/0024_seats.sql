-- Who has drifted away from a room, and so can give up their seat
-- depends: 0019_timers

-- migrate: apply
ALTER TABLE members
    DROP CONSTRAINT members_outcome_check,
    ADD CONSTRAINT members_outcome_check CHECK (outcome IN ('turned_down', 'withdrew', 'forgiven', 'away'));

-- A crash or a restore empties both tables, as it does `presence`, and everyone's absence is counted afresh.

-- One row: some node has been serving, with no long break, from `since` to `at`.
CREATE UNLOGGED TABLE serving (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    since timestamptz NOT NULL DEFAULT now(),
    at timestamptz NOT NULL DEFAULT now()
);

-- When someone last disconnected from a room, or made a request in it without being connected.
CREATE UNLOGGED TABLE last_visits (
    room_id text NOT NULL,
    user_id text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (room_id, user_id)
);

-- As a trigger it also covers the people of a node that died. In order, so that two nodes cannot deadlock.
CREATE FUNCTION presence_note_visits() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO last_visits (room_id, user_id)
    SELECT DISTINCT room_id, user_id FROM changed WHERE (SELECT NOT deleted FROM rooms WHERE id = room_id)
    ORDER BY room_id, user_id
    ON CONFLICT (room_id, user_id) DO UPDATE SET at = excluded.at;
    RETURN NULL;
END
$$;

CREATE TRIGGER presence_went_visits AFTER DELETE ON presence REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION presence_note_visits();

-- migrate: rollback
