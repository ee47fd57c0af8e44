-- Mutes that end, newcomers who wait to write, and removals that guard nothing
-- depends: 0019_timers

-- migrate: apply
ALTER TABLE rooms
    ADD COLUMN newcomer_wait integer NOT NULL DEFAULT 0 CHECK (newcomer_wait >= 0),
    ADD COLUMN newcomer_approval boolean NOT NULL DEFAULT false;

ALTER TABLE members
    -- Why `revoked` has chat.send, unless it is a plain mute.
    ADD COLUMN mute_reason text CHECK (mute_reason IN ('timeout', 'newcomer_wait', 'newcomer_approval')),
    -- In Unix milliseconds. A row of `timers` ends the mute.
    ADD COLUMN muted_until bigint,
    -- The host who removed them chose to leave the ways in as they were.
    ADD COLUMN unguarded boolean NOT NULL DEFAULT false;

CREATE INDEX members_waiting_to_write ON members (room_id, since, user_id)
WHERE status = 'member' AND mute_reason IN ('newcomer_wait', 'newcomer_approval');

-- When another program unmutes or readmits someone, these must not carry over to their next mute or removal.
CREATE FUNCTION members_drop_qualifiers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF 'chat.send' <> ALL(NEW.revoked) THEN
        NEW.mute_reason := NULL;
        NEW.muted_until := NULL;
    END IF;
    NEW.unguarded := NEW.unguarded AND NEW.needs_approval AND NEW.status <> 'member';
    RETURN NEW;
END
$$;

CREATE TRIGGER members_drop_qualifiers BEFORE UPDATE ON members FOR EACH ROW
WHEN (current_setting('consistency.coordinated', true) IS DISTINCT FROM 'on')
EXECUTE FUNCTION members_drop_qualifiers();

-- migrate: rollback
