-- Subtitles
-- depends: 0004_chat

-- migrate: apply
-- The files. An item's own row lists its tracks, so that the playlist never has to look here.
CREATE TABLE subtitles (
    room_id text NOT NULL,
    media_id text NOT NULL,
    id text NOT NULL,
    added_by text NOT NULL,
    vtt bytea NOT NULL,
    PRIMARY KEY (room_id, media_id, id),
    FOREIGN KEY (room_id, media_id) REFERENCES media ON DELETE CASCADE
);

CALL consistency_capture('subtitles', 'MediaResource', '{room_id,media_id}');

CREATE FUNCTION subtitles_follow_media() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM subtitles WHERE room_id = NEW.room_id AND media_id = NEW.id;
    RETURN NULL;
END
$$;

CREATE TRIGGER subtitles_follow_media AFTER UPDATE OF deleted ON media
FOR EACH ROW WHEN (NEW.deleted AND NOT OLD.deleted) EXECUTE FUNCTION subtitles_follow_media();

-- migrate: rollback
