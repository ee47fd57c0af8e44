-- Presence that is read without counting everyone
-- depends: 0005_subtitles

-- migrate: apply
-- Live nodes write their people again.
TRUNCATE presence_leases, presence;

-- When the person joined the room, which is the order of the list.
ALTER TABLE presence ADD since timestamptz;
CREATE INDEX ON presence (room_id, since, user_id);
ALTER TABLE presence_versions ADD people integer NOT NULL DEFAULT 0;

-- Someone who is on several nodes counts once. The statement that changed `presence` has advanced the
-- room's version, and so holds that row's lock: of two nodes, the later sees what the earlier did.
-- Its plan may date from when the table was empty, so it is kept off scans.
CREATE FUNCTION presence_count_people() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
BEGIN
    UPDATE presence_versions SET people = people + CASE TG_OP WHEN 'INSERT' THEN heads ELSE -heads END
    FROM (
        SELECT room_id AS room, count(DISTINCT user_id) AS heads FROM changed
        WHERE (
            SELECT lease FROM presence
            WHERE room_id = changed.room_id AND user_id = changed.user_id AND lease <> changed.lease LIMIT 1
        ) IS NULL
        GROUP BY room_id
    ) AS counted
    WHERE room_id = room;
    RETURN NULL;
END
$$;

CREATE TRIGGER presence_came AFTER INSERT ON presence REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION presence_count_people();
CREATE TRIGGER presence_went AFTER DELETE ON presence REFERENCING OLD TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION presence_count_people();

-- TRUNCATE fires neither, and would leave its people counted for good.
CREATE FUNCTION presence_count_nobody() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE presence_versions SET people = 0, version = version + 1 WHERE people <> 0;
    RETURN NULL;
END
$$;

CREATE TRIGGER presence_emptied AFTER TRUNCATE ON presence
FOR EACH STATEMENT EXECUTE FUNCTION presence_count_nobody();

-- migrate: rollback
