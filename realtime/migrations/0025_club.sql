-- Polls, scheduled starts and attendance
-- depends: 0019_timers

-- migrate: apply
-- What `settings` says of them, so that a client observes more only while there is something to see.
ALTER TABLE rooms
    ADD poll text CHECK (poll IN ('open', 'closed')),
    ADD starts_at bigint,
    ADD attendance boolean NOT NULL DEFAULT false;
CREATE INDEX ON rooms (id) WHERE attendance;

-- All times below are Unix milliseconds.

CREATE TABLE polls (
    room_id text PRIMARY KEY REFERENCES rooms,
    id text NOT NULL,
    question text NOT NULL,
    answers text[] NOT NULL,
    closes_at bigint,
    -- The votes for each answer when it closed. Null while it is open.
    result integer[]
);

CREATE TABLE poll_votes (
    room_id text NOT NULL,
    user_id text NOT NULL,
    -- Null once it was taken back.
    answer smallint,
    PRIMARY KEY (room_id, user_id)
);

-- The row outlasts its start, so that a calendar file can say that it was cancelled.
CREATE TABLE scheduled_starts (
    room_id text PRIMARY KEY REFERENCES rooms,
    -- The calendar's UID and SEQUENCE.
    id text NOT NULL,
    sequence integer NOT NULL,
    at bigint NOT NULL,
    media_id text NOT NULL,
    user_id text NOT NULL REFERENCES users,
    outcome text CHECK (outcome IN ('started', 'cancelled', 'item_removed', 'host_gone', 'missed'))
);

-- A row for each room that keeps attendance now. Its lock puts the changes to the room's visits in order.
CREATE TABLE attendance_rooms (
    room_id text PRIMARY KEY REFERENCES rooms,
    since bigint NOT NULL,
    -- Visits that have not ended count up to this time at most. Nodes keep it a little ahead.
    valid_until bigint NOT NULL,
    -- The version of presence that the visits agree with.
    presence_version bigint
);

CREATE TABLE attendance_visits (
    room_id text NOT NULL,
    seq bigint NOT NULL,
    user_id text NOT NULL,
    came bigint NOT NULL,
    went bigint,
    PRIMARY KEY (room_id, seq)
);
CREATE INDEX ON attendance_visits (room_id, went);
CREATE INDEX ON attendance_visits (came);

-- Makes a room's open visits agree with `presence`, and returns how many people it compared. As one statement,
-- it leaves no lock with a node that freezes. Its plans may date from when the tables were empty.
CREATE FUNCTION attendance_record(room text, lease_seconds float8, valid_for bigint, max_gap bigint, max_visits bigint)
RETURNS integer LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET enable_nestloop = off SET jit = off AS $$
DECLARE
    kept attendance_rooms;
    present text[];
    clock bigint;
    latest_version bigint;
    last_seq bigint;
BEGIN
    SELECT * INTO kept FROM attendance_rooms WHERE room_id = room FOR UPDATE;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    clock := extract(epoch FROM clock_timestamp()) * 1000;
    latest_version := (SELECT version FROM presence_versions WHERE room_id = room);
    UPDATE attendance_rooms SET valid_until = clock + valid_for, presence_version = latest_version
    WHERE room_id = room;
    IF kept.presence_version = latest_version AND clock <= kept.valid_until THEN
        RETURN 0;
    END IF;

    present := ARRAY(
        SELECT user_id FROM presence WHERE room_id = room AND lease = ANY(ARRAY(
            SELECT id FROM presence_leases WHERE renewed_at >= now() - make_interval(secs => lease_seconds)
        ))
        INTERSECT SELECT user_id FROM members WHERE room_id = room AND status = 'member' AND maker IS NULL
    );
    -- If no node has looked for a while, nobody knows who stayed, so every visit ends.
    UPDATE attendance_visits SET went = least(clock, kept.valid_until) WHERE room_id = room AND went IS NULL
    AND (clock > kept.valid_until OR user_id NOT IN (SELECT unnest(present)));
    -- Someone who is back soon goes on with their visit, but not across a time when none was kept.
    UPDATE attendance_visits SET went = NULL WHERE room_id = room AND went > greatest(clock - max_gap, kept.since)
    AND (user_id IN (SELECT unnest(present))) IS TRUE;

    last_seq := coalesce((SELECT seq FROM attendance_visits WHERE room_id = room ORDER BY seq DESC LIMIT 1), 0);
    INSERT INTO attendance_visits (room_id, seq, user_id, came)
    SELECT room, last_seq + row_number() OVER (), person, clock FROM (
        SELECT unnest(present) EXCEPT SELECT user_id FROM attendance_visits WHERE room_id = room AND went IS NULL
    ) AS arrived (person);
    DELETE FROM attendance_visits WHERE room_id = room AND seq <= last_seq - max_visits AND coalesce(went, 0) > 0;
    RETURN cardinality(present);
END
$$;

-- migrate: rollback
